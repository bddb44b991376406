import { hash } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { configOf } from '../../src/config/load.ts';
import { type Behaviour, type SimulatedProviderOptions, startSimulatedProvider } from '../../src/demo/provider.ts';
import { listen } from '../../src/http/listen.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { freshStoreConfig } from './stores.ts';

export const ADMIN_TOKEN = 'admin-token-for-tests';

export const SQL_INJECTION = 'file: src/users.js\n\n+ db.query("SELECT * FROM users WHERE id = " + req.query.id);';

let serial = 0;
/** A chat request that no earlier one equals, so that the same-request rules stay out of the way. */
export const uniqueRequest = (content = SQL_INJECTION, more: object = {}) => ({
  model: 'review',
  messages: [{ role: 'user', content }],
  serial: ++serial,
  ...more,
});

/** Retries until `check` stops throwing. */
export const eventually = <T>(check: () => T | Promise<T>, timeout = 20_000) =>
  vi.waitFor(check, { timeout, interval: 50 });

/** A folder that is removed when the test ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'canarygate-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Talks to a gateway over HTTP. Each call gives `{status, headers, text, body}`. */
export function clientOf(url: string) {
  const send = async (
    method: string,
    path: string,
    body?: unknown,
    headers: Record<string, string> = {},
    signal?: AbortSignal,
  ) => {
    const response = await fetch(url + path, {
      method,
      signal,
      headers: { ...(body === undefined ? {} : { 'content-type': 'application/json' }), ...headers },
      body: body === undefined || typeof body === 'string' ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const json: any = response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : undefined;
    return { status: response.status, headers: response.headers, text, body: json };
  };
  const asAdmin = { authorization: `Bearer ${ADMIN_TOKEN}` };
  const state = async () => (await send('GET', '/state')).body;
  return {
    url,
    send,
    state,
    chat: (body: unknown = uniqueRequest(), headers?: Record<string, string>, signal?: AbortSignal) =>
      send('POST', '/v1/chat/completions', body, headers, signal),
    get: (path: string) => send('GET', `/admin${path}`, undefined, asAdmin),
    post: (path: string, body?: unknown) => send('POST', `/admin${path}`, body, asAdmin),
    remove: (path: string) => send('DELETE', `/admin${path}`, undefined, asAdmin),
    /** Waits until every model has had its first run and its probes. */
    settled: () =>
      eventually(async () => {
        const now = await state();
        if (
          now.status === 'down' ||
          !Object.values<any>(now.models).every((model) => model.runs > 0 && model.probeReport)
        )
          throw new Error(`not settled: ${now.reasons}`);
        return now;
      }),
  };
}

/** The settings for simulated models on one `review` route. Each top-level key of `more` is merged in, and `routes` replaced. */
export function settingsFor(baseUrl: string, models: string[], more: Record<string, any> = {}) {
  return {
    routes: { review: { models } },
    ...more,
    listen: { port: 0, ...more.listen },
    auth: { admins: { 'on-call': ADMIN_TOKEN }, ...more.auth },
    providers: { ...more.providers, sim: { baseUrl, ...more.providers?.sim } },
    models: {
      ...more.models,
      ...Object.fromEntries(models.map((name) => [name, { provider: 'sim', ...more.models?.[name] }])),
    },
    // A failing model is not waited for, so that a test gets its hold at once.
    timeouts: { outage: '0s', ...more.timeouts },
    canary: { retryAfter: '10ms', ...more.canary },
  };
}

interface Options {
  store?: 'embedded' | 'redis' | 'cluster';
  /** As in canarygate.yaml; see `settingsFor`. */
  settings?: Record<string, any>;
  provider?: SimulatedProviderOptions;
  /** False to return before the first runs have ended. */
  settle?: boolean;
  log?: typeof silentLog;
  /** Makes the choice of model repeatable. */
  seed?: number;
}

/** A real gateway in this process, on a real port and store, in front of simulated models. All of it stops when the test ends. */
export async function startGateway(behaviours: Record<string, Behaviour>, options: Options = {}) {
  const cwd = scratchFolder();
  const provider = await startSimulatedProvider(behaviours, options.provider);
  const store = await freshStoreConfig(options.store ?? 'embedded');
  const clock = { offset: 0 };
  let draws = 0;
  const { seed } = options;
  const random =
    seed === undefined ? Math.random : () => hash('sha256', `${seed} ${draws++}`, 'buffer').readUInt32BE() / 2 ** 32;
  const configFor = async (more = options.settings, models = Object.keys(behaviours)) => ({
    ...(await configOf(settingsFor(provider.baseUrl, models, more), { env: {}, cwd })),
    store: store.config,
    log: { level: (options.log ?? silentLog).level as 'info' },
  });
  const running = new Set<{ close(): Promise<void> }>();
  /** Another gateway on the same store and provider. */
  const replica = async (more = options.settings, models?: string[]) => {
    const gateway = await listen(await configFor(more, models), {
      log: options.log ?? silentLog,
      now: () => Date.now() + clock.offset,
      random,
    });
    running.add(gateway);
    return {
      ...clientOf(gateway.url),
      service: gateway.service,
      reload: async (next: Record<string, any>, names?: string[]) => gateway.reload(await configFor(next, names)),
      close: async () => running.delete(gateway) && gateway.close(),
    };
  };
  onTestFinished(async () => {
    await provider.close();
    await Promise.all([...running].map((gateway) => gateway.close()));
    await store.stop();
  });

  const first = await replica();
  if (options.settle !== false) await first.settled();
  return {
    ...first,
    provider,
    store,
    replica,
    /** Moves every replica's clock forward. */
    advance: (ms: number) => {
      clock.offset += ms;
    },
    liveCalls: (model?: string) =>
      provider.calls.filter((call) => call.kind === 'live' && call.model === (model ?? call.model)),
  };
}
