import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { startSimulatedProvider } from '../../src/demo/provider.ts';
import { startSentinel } from '../support/redis.ts';
import { CLIENT_KEY } from './clients.ts';
import { emptyHistory, type History, lookForLeak, now } from './history.ts';
import { MODELS, Models } from './models.ts';
import { Replica } from './replica.ts';
import { startWire } from './wire.ts';

export type Deployment = Awaited<ReturnType<typeof deploy>>;

/** A seed fixes the order of the scenes, their victims and the mix of replies. It cannot fix the timing of real processes. */
export function seeded(seed: number): () => number {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** Each release changes the params of `a`, renames `c`, and gives the endpoint of `c` a second name. */
function modelsOf(release: number) {
  const model = (id: string, params?: object) => ({ provider: 'sim', id, params });
  if (release === 0) return { a: model('a'), b: model('b'), c: model('c') };
  return { a: model('a', { seed: release }), b: model('b'), [`c-${release}`]: model('c'), 'c-twin': model('c') };
}

function readLog(history: History, replica: number, line: string): void {
  lookForLeak(history, 'a log', line);
  if (line.includes('unexpected error')) history.bugs.push(line);
  if (!line.endsWith('"canary run applied"}')) return;
  const { id, model, startedAt } = JSON.parse(line);
  history.runs.push({ id, model, replica, startedAt, at: now() });
}

/** A webhook that records its alerts. */
export async function startReceiver(history: History) {
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    lookForLeak(history, 'an alert', body);
    history.alerts.push({ type: JSON.parse(body).type, at: now() });
    response.end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/SECRET`;
  return {
    sink: { type: 'webhook', url, secret: `whsec_${'SECRET00'.repeat(4)}` },
    close: () => server.close().closeAllConnections(),
  };
}

/** One replica's own wires to Redis. Sentinel's answers are rewritten to name those wires, so that nothing goes round them. */
export async function wireUp({ nodes, sentinel }: Awaited<ReturnType<typeof startSentinel>>) {
  const toNodes = await Promise.all(nodes.map(({ port }) => startWire(port)));
  const bulk = (port: number) => `$${String(port).length}\r\n${port}\r\n`;
  const toSentinel = await startWire(sentinel.port, (said) =>
    nodes.reduce((next, { port }, index) => next.replaceAll(bulk(port), bulk(toNodes[index]!.port)), said),
  );
  const all = (act: 'freeze' | 'sever' | 'mend' | 'close') => () => {
    for (const wire of [...toNodes, toSentinel]) wire[act]();
  };
  return { toSentinel, freeze: all('freeze'), sever: all('sever'), mend: all('mend'), close: all('close') };
}

/** Three replicas on a Redis pair under Sentinel, with a provider and an alert receiver. `start` starts a replica. */
export async function deploy(build: string, seed: number) {
  const history = emptyHistory();
  const models = new Models(history, seeded(seed + 1e6));
  const [redis, receiver, provider] = await Promise.all([
    startSentinel(),
    startReceiver(history),
    startSimulatedProvider(Object.fromEntries(MODELS.map((id) => [id, models.behaviour]))),
  ]);
  const wires = await Promise.all([0, 1, 2].map(() => wireUp(redis)));
  const replicas = wires.map((_, index) => {
    const replica = new Replica(build);
    replica.onLog = (line) => readLog(history, index, line);
    return replica;
  });
  const deployment = {
    history,
    models,
    redis,
    wires,
    replicas,
    release: 0,
    /** While this is set, the clients ask seldom, so that even a busy machine answers them promptly. */
    calm: false,
    random: seeded(seed),
    clientRandom: seeded(seed + 2e6),
    start(index: number): Promise<Replica> {
      const named = modelsOf(deployment.release);
      const names = Object.keys(named);
      return replicas[index]!.start({
        store: { sentinel: { name: 'main', nodes: [`127.0.0.1:${wires[index]!.toSentinel.port}`] } },
        auth: { clients: { bot: CLIENT_KEY } },
        // The key's last digit tells the provider which replica is calling.
        providers: { sim: { baseUrl: provider.baseUrl, apiKey: `SECRET-provider-key-${index}` } },
        models: named,
        // An emptied store leaves every model unproven. On a route without fixtures, that cannot cover for a lost halt.
        routes: { review: { models: names }, unexamined: { models: names, fixtures: 'none' } },
        timeouts: { store: '1s' },
        canary: { schedule: '*/3 * * * * *', retryAfter: '100ms', minGap: '1s' },
        alerts: [receiver.sink],
      });
    },
    async remove(): Promise<void> {
      await Promise.all(replicas.map((replica) => replica.remove()));
      for (const wire of wires) wire.close();
      receiver.close();
      await Promise.all([provider.close(), redis.stop()]);
    },
  };
  return deployment;
}
