import { setTimeout as sleep } from 'node:timers/promises';
import { competent } from '../../src/demo/behaviours.ts';
import { type Behaviour, startSimulatedProvider } from '../../src/demo/provider.ts';
import { startRedis } from '../support/redis.ts';
import { CLIENT_KEY, chat } from './clients.ts';
import { Replica } from './replica.ts';

const CONCURRENT = 5000;
const MODEL_MS = 10_000;
const TARGET_MB = 500;
const WAVES = 3;

/** Gives `work` one settled gateway on Redis, whose routes all have every model. */
export async function withGateway<T>(
  build: string,
  { behaviour, models, routes }: { behaviour: Behaviour; models: number; routes: object[] },
  work: (replica: Replica) => Promise<T>,
): Promise<T> {
  const names = Array.from({ length: models }, (_, index) => `model-${index}`);
  const provider = await startSimulatedProvider(Object.fromEntries(names.map((name) => [name, behaviour])));
  const redis = await startRedis();
  const replica = new Replica(build);
  try {
    await replica.start({
      store: { redis: redis.url },
      auth: { clients: { bot: CLIENT_KEY } },
      providers: { sim: { baseUrl: provider.baseUrl } },
      models: Object.fromEntries(names.map((name) => [name, { provider: 'sim' }])),
      routes: Object.fromEntries(routes.map((route, index) => [`route-${index}`, { models: names, ...route }])),
      canary: { extraRunsPerDay: 0 },
    });
    return await work(await replica.settled());
  } finally {
    await replica.remove();
    await Promise.all([provider.close(), redis.stop()]);
  }
}

/** One process, and 5,000 clients that each send three requests in turn to a model that takes 10 s. */
export function capacity(build: string): Promise<boolean> {
  let open = 0;
  let mostOpen = 0;
  const behaviour: Behaviour = async (call) => {
    if (call.kind !== 'live') return competent(call);
    mostOpen = Math.max(mostOpen, ++open);
    await sleep(MODEL_MS);
    open--;
    return competent(call);
  };
  return withGateway(build, { behaviour, models: 1, routes: [{}] }, async (replica) => {
    const idle = await replica.gauge();
    let delivered = 0;
    const client = async (_: unknown, index: number) => {
      // They arrive over four seconds, since the simulated provider's own backlog of connections is short.
      await sleep((index / CONCURRENT) * 4000);
      for (let wave = 0; wave < WAVES; wave++) {
        if ((await chat(replica.url, 'route-0', wave * CONCURRENT + index)).status === 200) delivered++;
      }
    };
    await Promise.all(Array.from({ length: CONCURRENT }, client));
    const { peakMb } = await replica.gauge();
    console.table({
      'most calls open at the model': mostOpen,
      'requests sent': CONCURRENT * WAVES,
      'replies delivered': delivered,
      'idle RSS, MB': Math.round(idle.rssMb),
      'peak RSS, MB': Math.round(peakMb),
    });
    return mostOpen === CONCURRENT && delivered === CONCURRENT * WAVES && peakMb < TARGET_MB;
  });
}
