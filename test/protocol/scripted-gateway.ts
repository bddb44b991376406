import { onTestFinished } from 'vitest';
import { configOf } from '../../src/config/load.ts';
import { listen } from '../../src/http/listen.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { ADMIN_TOKEN, clientOf, scratchFolder } from '../support/gateway.ts';
import { type Script, startUpstream } from '../support/upstream.ts';

export const CLIENT_KEY = 'client-key-for-tests';
export const PROVIDER_KEY = 'provider-key-for-tests';

export const FINDING = { severity: 'high', reason: 'The id goes into the query unescaped.' };
export const FINDINGS = {
  contract: {
    schema: { type: 'object', properties: { severity: { enum: ['low', 'high'] } }, required: ['severity', 'reason'] },
  },
  fixtures: 'none',
};

/** A gateway with one route, `review`, and a provider of the same name for each scripted model. */
export async function startScripted(
  scripts: Record<string, Script>,
  { route, providers, models, ...more }: Record<string, any> = {},
) {
  const upstream = await startUpstream(scripts);
  const names = Object.keys(scripts);
  const each = (to: (name: string) => object) => Object.fromEntries(names.map((name) => [name, to(name)]));
  const settings = {
    listen: { port: 0 },
    auth: { clients: { bot: CLIENT_KEY }, admins: { 'on-call': ADMIN_TOKEN } },
    providers: each((name) => ({ baseUrl: upstream.baseUrl, apiKey: PROVIDER_KEY, ...providers?.[name] })),
    models: each((name) => ({ provider: name, ...models?.[name] })),
    routes: { review: { models: names, ...(route ?? { contract: 'none' }) } },
    canary: { probes: 'off' },
    ...more,
    timeouts: { outage: '0s', ...more.timeouts },
  };
  const gateway = await listen(await configOf(settings, { env: {}, cwd: scratchFolder() }), {
    log: silentLog,
    now: Date.now,
    random: Math.random,
  });
  onTestFinished(async () => {
    await upstream.close();
    await gateway.close();
  });
  const client = clientOf(gateway.url);
  return {
    ...client,
    upstream,
    ask: (path: string, body: object, headers?: Record<string, string>) =>
      client.send('POST', `/v1${path}`, body, { 'x-api-key': CLIENT_KEY, ...headers }),
  };
}
