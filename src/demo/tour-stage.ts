import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Runtime } from '../app/resources.ts';
import { ConfigError } from '../config/error.ts';
import { configOf } from '../config/load.ts';
import { type Listening, listen } from '../http/listen.ts';
import { type Behaviour, competent, slow } from './behaviours.ts';
import { startSimulatedProvider } from './provider.ts';

/** The simulated models. Prices are per million tokens, and made up. */
const CAST = {
  'sim-large': { latencyMs: 180, price: { input: 3, output: 15 } },
  'sim-medium': { latencyMs: 110, price: { input: 0.8, output: 4 } },
  'sim-small': { latencyMs: 60, price: { input: 0.15, output: 0.6 } },
};
export type Player = keyof typeof CAST;
export const PLAYERS = Object.keys(CAST) as Player[];

/** The route that only observes. */
export const TRIAL = 'trial';

/** The canary's calls are serial, so at full latency its runs would be most of the tour. */
const CANARY_SPEED_UP = 8;

/** A real gateway on loopback, on a store of its own, in front of simulated models. */
export interface Stage {
  url: string;
  adminToken: string;
  store: string;
  /** Changes what these models do from their next call on. */
  direct(models: readonly Player[], behaviour: Behaviour): void;
  /** Also removes the store. */
  close(): Promise<void>;
}

/** Of the variables, these two alone reach the configuration. With no `PORT`, a taken `usualPort` gives way to a free one. */
export async function openStage(
  env: { PORT: string | undefined; ADMIN_TOKEN: string },
  usualPort: number,
  runtime: Runtime,
): Promise<Stage> {
  const provider = await startSimulatedProvider({});
  const cwd = mkdtempSync(join(tmpdir(), 'canarygate-demo-'));
  const strike = async (gateway?: Listening): Promise<void> => {
    await provider.close();
    await gateway?.close();
    rmSync(cwd, { recursive: true, force: true });
  };
  const direct: Stage['direct'] = (models, behaviour) => {
    for (const model of models) {
      provider.set(model, (call) => {
        const usual = CAST[model].latencyMs / (call.kind === 'live' ? 1 : CANARY_SPEED_UP);
        return slow(usual * (0.5 + runtime.random()), behaviour)(call);
      });
    }
  };
  direct(PLAYERS, competent);

  const listenOn = async (port: number | undefined): Promise<Listening> => {
    const settings = {
      listen: { port },
      providers: { simulated: { baseUrl: provider.baseUrl } },
      models: Object.fromEntries(PLAYERS.map((name) => [name, { provider: 'simulated', price: CAST[name].price }])),
      routes: {
        review: { models: PLAYERS, default: true },
        [TRIAL]: {
          models: ['sim-large'],
          mode: 'observe',
          fixtures: 'none',
          shadow: { models: ['sim-medium', 'sim-small'] },
        },
      },
    };
    return listen(await configOf(settings, { env, cwd }), runtime);
  };
  try {
    const gateway = await (env.PORT
      ? listenOn(undefined)
      : listenOn(usualPort).catch((error) => (error instanceof ConfigError ? listenOn(0) : Promise.reject(error))));
    const store = gateway.service.app.store.description;
    return { url: gateway.url, adminToken: env.ADMIN_TOKEN, store, direct, close: () => strike(gateway) };
  } catch (error) {
    await strike();
    throw error;
  }
}
