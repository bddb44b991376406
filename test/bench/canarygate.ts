import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { freePort, startRedis } from '../support/redis.ts';
import type { Bench } from './bench.ts';
import type { Target } from './load.ts';
import { MODELS } from './mock.ts';
import { type Launch, type Running, start } from './processes.ts';

export interface Setup {
  /** As in canarygate.yaml. By default, one `review` route with three models. */
  routes?: Record<string, { models: string[]; [key: string]: unknown }>;
  /** More files for its folder, by name. */
  files?: Record<string, string>;
  embedded?: boolean;
}

export interface Canarygate extends Target {
  /** The same server, with the admin's token. */
  asAdmin(): Target;
  get(path: string): Promise<any>;
  /** Starts a command in the gateway's folder, or in another. */
  command(args: string[], launch?: Partial<Launch>): Running;
  /** Stops the gateway and starts it again on the same store. It does not wait for it to listen. */
  restart(): Promise<void>;
  /** Waits until every model has been proven and probed. */
  proven(): Promise<void>;
}

export const THREE_MODELS = MODELS.slice(0, 3);
const CLIENT_KEY = 'client-key-for-the-benchmark';
const ADMIN_TOKEN = 'admin-token-for-the-benchmark';
/** Over the durable defaults of `startRedis`, these make the Redis of docker-compose.yml. */
const COMPOSE_REDIS = { 'maxmemory-policy': 'noeviction', save: '3600 1 300 100 60 10000' };

async function freshRedis(bench: Bench) {
  const redis = await startRedis({ settings: COMPOSE_REDIS });
  bench.later(redis.stop);
  return { redis: redis.url };
}

/** The built `canarygate serve` on a store of its own, with every setting that need not be given left at its default. */
export async function startCanarygate(bench: Bench, setup: Setup = {}): Promise<Canarygate> {
  const { machine, mock, options } = bench;
  const { routes = { review: { models: THREE_MODELS } }, files, embedded } = setup;
  const folder = machine.folder('canarygate');
  const store = embedded ? undefined : await freshRedis(bench);
  const port = await freePort();
  const names = Object.values(routes).flatMap(({ models }) => models);
  const settings = {
    listen: { port },
    store,
    auth: { clients: { bot: CLIENT_KEY }, admins: { 'on-call': ADMIN_TOKEN } },
    providers: { mock: { baseUrl: `${mock.origin}/v1`, apiKey: 'provider-key' } },
    models: Object.fromEntries(names.map((name) => [name, { provider: 'mock' }])),
    routes,
  };
  for (const [name, text] of Object.entries({ ...files, 'canarygate.yaml': stringify(settings) }))
    writeFileSync(join(folder, name), text);

  const origin = `http://127.0.0.1:${port}`;
  const admin = { authorization: `Bearer ${ADMIN_TOKEN}` };
  const profiling = options.profile ? ['--cpu-prof', `--cpu-prof-dir=${options.profile}`] : [];
  const main = [process.execPath, ...profiling, join(options.build, 'cli/main.js')];
  const command: Canarygate['command'] = (args, { cwd = folder, env } = {}) =>
    start([...main, ...args], { core: machine.cores.measured, cwd, env });
  const gateway: Canarygate = {
    origin,
    headers: { authorization: `Bearer ${CLIENT_KEY}` },
    running: command(['serve']),
    command,
    asAdmin: () => ({ ...gateway, headers: admin }),
    get: async (path) => (await fetch(origin + path, { headers: admin })).json(),
    async counted(status) {
      const metrics = await (await fetch(`${origin}/metrics`)).text();
      const outcome = status === 200 ? 'delivered' : 'held';
      const lines = metrics.matchAll(new RegExp(`^canarygate_requests_total.*outcome="${outcome}".* (\\d+)$`, 'gm'));
      return [...lines].reduce((sum, [, count]) => sum + Number(count), 0);
    },
    async restart() {
      await gateway.running.stop();
      gateway.running = command(['serve']);
    },
    proven: () =>
      gateway.running.until('canarygate has proven its models', async () => {
        const { models } = await gateway.get('/state');
        return names.every((name) => models[name].status === 'active' && models[name].runs && models[name].probeReport);
      }),
  };
  bench.later(() => gateway.running.stop());
  await gateway.proven();
  return gateway;
}
