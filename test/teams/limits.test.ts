import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { ChatOpenAI } from '@langchain/openai';
import { generateText } from 'ai';
import fc from 'fast-check';
import OpenAI from 'openai';
import { expect, onTestFinished, test, vi } from 'vitest';
import { PERIODS } from '../../src/config/auth.ts';
import { configOf } from '../../src/config/load.ts';
import { competent } from '../../src/demo/behaviours.ts';
import { askAnother } from '../../src/gateway/ask.ts';
import { openStore } from '../../src/store/open.ts';
import { StoreUnavailable } from '../../src/store/store.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { ClientLimiter } from '../../src/usage/limiter.ts';
import { periodAt } from '../../src/usage/period.ts';
import { startReceiver } from '../alerts/receiver.ts';
import { DIALECTS, speak } from '../apis/dialects.ts';
import { operatorOf } from '../cli/shell.ts';
import { eventually, SQL_INJECTION, settingsFor, startGateway, uniqueRequest } from '../support/gateway.ts';
import { freshStoreConfig } from '../support/stores.ts';
import { bearer } from './team.ts';

for (const name of ['LANGSMITH_TRACING', 'LANGSMITH_TRACING_V2', 'LANGCHAIN_TRACING', 'LANGCHAIN_TRACING_V2'])
  vi.stubEnv(name, undefined);

/** Each call reads 1,000 tokens, and so costs 1. */
const price = { input: 1000, output: 0 };
const metered = (call: any) => ({ kind: 'text' as const, text: competent(call), promptTokens: 1000 });
const [search, bot] = [bearer('search-key'), bearer('bot-key')];
const plain = { models: ['a'], contract: 'none' };

const settingsWith = (limits: object, more: object = {}) => ({
  auth: { clients: { search: { key: 'search-key', ...limits }, bot: 'bot-key' } },
  models: { a: { price } },
  routes: { review: { models: ['a'], fixtures: 'none' }, plain },
  canary: { probes: 'off' },
  ...more,
});
const start = (limits: object, more?: object, store?: 'redis') =>
  startGateway({ a: metered }, { settings: settingsWith(limits, more), store, settle: false });
const report = async (gateway: any, name = 'search') =>
  (await gateway.get('/clients')).body.items.find(({ client }) => client === name);

test('a budget of 20 calls, spent in turn over two replicas, serves 20 to 25, alerts, and leaves others alone', async () => {
  const receiver = await startReceiver('webhook');
  const alerts = [{ type: 'webhook', url: (receiver.sink as any).url, secret: (receiver.sink as any).secret }];
  const first = await start({ budget: { amount: 20, per: 'month' } }, { alerts }, 'redis');
  const replicas = [first, await first.replica()];
  const answers: any[] = [];
  for (let turn = 0; turn < 32; turn++) answers.push(await replicas[turn % 2]!.chat(uniqueRequest(), search));
  const served = answers.filter(({ status }) => status === 200).length;
  expect(served).toBeGreaterThanOrEqual(20);
  expect(served).toBeLessThanOrEqual(25);
  expect(first.liveCalls()).toHaveLength(served);
  expect(answers[0].headers.get('x-canarygate-budget-remaining')).toBe('20');

  const { end } = periodAt('month', Date.now());
  const resets = new Date(end).toISOString().replace('.000', '');
  expect(answers.at(-1).status).toBe(402);
  expect(answers.at(-1).body.error).toMatchObject({
    code: 'budget_exceeded',
    message: `The client search has spent its budget of 20 per month, which resets at ${resets}.`,
  });
  for (const replica of replicas) expect((await replica.chat(uniqueRequest(), bot)).status).toBe(200);

  const told = () => receiver.accepted().filter(({ type }) => type === 'budget');
  await eventually(() => expect(told()).toHaveLength(2));
  expect(told().map(({ message }) => message.title)).toEqual([
    expect.stringMatching(/^search has spent [89]\d% of its budget$/),
    'search has spent its budget, so its requests are refused',
  ]);

  // A process that starts later, with another period, knows what was spent.
  const later = await first.replica(settingsWith({ budget: { amount: 20, per: 'week' } }));
  expect((await report(later)).budget.spent).toBe(served);
  expect((await later.chat(uniqueRequest(), search)).status).toBe(402);
  first.advance(end - Date.now() + 1000);
  expect((await first.chat(uniqueRequest(), search)).status).toBe(200);
});

test('a store whose writes lag far behind the calls does not stretch that budget', async () => {
  const first = await start({ budget: { amount: 20, per: 'month' } });
  const replicas = [first, await first.replica()];
  for (const { store } of replicas.map(({ service }) => service.app)) {
    const commit = store.commit.bind(store);
    vi.spyOn(store, 'commit').mockImplementation((change) => sleep(40).then(() => commit(change)));
  }
  for (let turn = 0; turn < 32; turn++) await replicas[turn % 2]!.chat(uniqueRequest(), search);
  expect(first.liveCalls().length).toBeGreaterThanOrEqual(20);
  expect(first.liveCalls().length).toBeLessThanOrEqual(25);
});

test('no SDK retries the refusal, and a bot that swallows errors gets it as a notice', async () => {
  const routes = {
    review: { models: ['a'], fixtures: 'none' },
    bot: { models: ['a'], contract: 'pr-agent', fixtures: 'none' },
  };
  const gateway = await start({ budget: { amount: 0, per: 'day' } }, { routes });
  const baseURL = `${gateway.url}/routes/review/v1`;
  const apiKey = 'search-key';
  const asks = [
    () => new OpenAI({ baseURL, apiKey }).chat.completions.create(uniqueRequest() as any),
    () => new OpenAI({ baseURL, apiKey }).responses.create({ model: 'review', input: SQL_INJECTION }),
    () =>
      new Anthropic({ baseURL: `${gateway.url}/routes/review`, apiKey, authToken: null }).messages.create(
        uniqueRequest(SQL_INJECTION, { max_tokens: 100 }) as any,
      ),
    () => generateText({ model: createOpenAI({ baseURL, apiKey }).chat('review'), prompt: SQL_INJECTION }),
    () => new ChatOpenAI({ model: 'review', apiKey, configuration: { baseURL } }).invoke(SQL_INJECTION),
  ];
  for (const ask of asks) await expect(ask()).rejects.toThrow('has spent its budget of 0 per day');
  expect((await report(gateway)).lastDay.refused).toBe(asks.length);

  const notice = await gateway.send('POST', '/routes/bot/chat/completions', uniqueRequest(), search);
  expect(notice.headers.get('x-canarygate-model')).toBe('notice');
  expect(notice.body.choices[0].message.content.replace(/\s+/g, ' ')).toMatch(
    /budget of 0 per day, which resets at \d{4}-/,
  );
});

test('rpm is shared by replicas, shown in the headers, and comes back with time', async () => {
  const first = await start({ rpm: 4 });
  const second = await first.replica();
  const { headers } = await first.chat(uniqueRequest(SQL_INJECTION, { model: 'plain', stream: true }), search);
  expect(Object.fromEntries(headers)).toMatchObject({
    'x-ratelimit-limit-requests': '4',
    'x-ratelimit-remaining-requests': '3',
    'x-ratelimit-reset-requests': expect.stringMatching(/^1[45][\d.]*s$/),
    'anthropic-ratelimit-requests-remaining': '3',
  });
  const burst = await Promise.all([1, 2, 3, 4, 5].map(() => first.chat(uniqueRequest(), search)));
  expect(burst.map(({ status }) => status).sort()).toEqual([200, 200, 200, 429, 429]);
  await first.service.app.limiter.sync();
  await second.service.app.limiter.sync();
  const refused = await second.chat(uniqueRequest(), search);
  expect(refused.body.error.code).toBe('rate_limit_exceeded');
  expect(refused.headers.get('x-ratelimit-remaining-requests')).toBe('0');
  expect((await second.chat(uniqueRequest(), bot)).headers.has('x-ratelimit-limit-requests')).toBe(false);
  first.advance(1000 * Number(refused.headers.get('retry-after')));
  expect((await second.chat(uniqueRequest(), search)).status).toBe(200);
});

test('a client is kept to its routes, by URL and by model name', async () => {
  const gateway = await start({ routes: ['plain'] });
  const refusals = [
    await gateway.chat(uniqueRequest(), search),
    await gateway.send('POST', '/routes/review/v1/chat/completions', uniqueRequest('Hi', { model: 'plain' }), search),
  ];
  for (const { status, body } of refusals) expect([status, body.error.code]).toEqual([403, 'route_forbidden']);
  expect(gateway.liveCalls()).toEqual([]);
  expect((await gateway.chat(uniqueRequest('Hi', { model: 'plain' }), search)).status).toBe(200);
  expect((await gateway.send('GET', '/v1/models', undefined, search)).body.data).toMatchObject([{ id: 'plain' }]);
  expect((await gateway.send('GET', '/routes/review/v1/models', undefined, search)).body.data).toEqual([]);
});

test.each(DIALECTS)(
  'in $name, a stream that asks for no usage is counted exactly, and then refused',
  async (dialect) => {
    const gateway = await start({ budget: { amount: 2, per: 'month' } });
    const ask = (route: string) => speak(gateway, dialect, 'search-key')(route, undefined, { stream: true });
    for (const route of ['review', 'plain']) {
      const { said, text } = await ask(route);
      expect(said?.text).toContain('SQL injection');
      expect(text).not.toMatch(/prompt_tokens|"choices":\[\]/);
    }
    expect(await report(gateway)).toMatchObject({ budget: { spent: 2 }, lastDay: { cost: 2, estimatedCalls: 0 } });
    expect(await ask('plain')).toMatchObject({
      status: 402,
      body: { ...dialect.envelope, error: { code: 'budget_exceeded' } },
    });
  },
);

test('the chat stream of a client with no budget goes upstream as it came, and is counted by its size', async () => {
  const gateway = await start({});
  await gateway.chat(uniqueRequest(SQL_INJECTION, { stream: true }), bot);
  expect(gateway.liveCalls().at(-1)!.body).not.toHaveProperty('stream_options');
  expect((await report(gateway, 'bot')).lastDay).toMatchObject({
    estimatedCalls: 1,
    inputTokens: expect.closeTo(50, -2),
  });
});

test("a model's params can keep the gateway from asking for a stream's usage", async () => {
  const models = { a: { price, params: { stream_options: null } } };
  const gateway = await start({ budget: { amount: 100, per: 'month' } }, { models });
  await gateway.chat(uniqueRequest(SQL_INJECTION, { stream: true }), search);
  expect(gateway.liveCalls()[0]!.body).not.toHaveProperty('stream_options');
  expect((await report(gateway)).lastDay.estimatedCalls).toBe(1);
});

test('counting tokens is free, a compaction is not, and both keep to the routes', async () => {
  const provider = createServer((request, response) => {
    const compacted = { object: 'response.compaction', output: [], usage: { input_tokens: 3000, output_tokens: 9 } };
    const result = request.url!.endsWith('/compact') ? compacted : { input_tokens: 5000 };
    request.resume().on('end', () => response.end(JSON.stringify(result)));
  }).listen(0, '127.0.0.1');
  await once(provider, 'listening');
  onTestFinished(() => void provider.close().closeAllConnections());
  const providers = { sim: { baseUrl: `http://127.0.0.1:${(provider.address() as any).port}/v1` } };
  const gateway = await start({ routes: ['plain'], budget: { amount: 100, per: 'month' } }, { providers });
  const post = async (path: string) =>
    (await gateway.send('POST', `/routes/${path}`, { model: 'any', input: SQL_INJECTION }, search)).status;
  expect(await post('plain/v1/responses/input_tokens')).toBe(200);
  expect((await report(gateway)).budget.spent).toBe(0);
  expect(await post('plain/v1/responses/compact')).toBe(200);
  expect(await post('review/v1/responses/compact')).toBe(403);
  expect((await report(gateway)).budget.spent).toBe(3);
});

test('a client pays for a cross-check, and not for a shadow or an unheard sample', async () => {
  const gateway = await start({ budget: { amount: 100, per: 'month' } });
  const { app } = gateway.service;
  const [[context]] = await Promise.all([once(app.events, 'arrived'), gateway.chat(uniqueRequest(), search)]);
  const spent = [];
  for (const options of [{ purpose: 'shadow' }, { purpose: 'check', unheard: true }, { purpose: 'check' }] as const) {
    await askAnother(app, context, context.route.contract, app.registry.upstreams.get('a')!, options);
    spent.push((await report(gateway)).budget.spent);
  }
  expect(spent).toEqual([1, 1, 2]);
});

test('a call that its client abandons is charged by its size, and one that the provider refuses is free', async () => {
  const gateway = await start({ budget: { amount: 100, per: 'month' } });
  const request = uniqueRequest('word '.repeat(800), { model: 'plain', stream: true });
  gateway.provider.set('a', () => ({ kind: 'error', status: 400 }));
  await gateway.chat(request, search);
  expect((await report(gateway)).budget.spent).toBe(0);

  const hangUp = new AbortController();
  gateway.provider.set('a', () => new Promise(() => hangUp.abort()));
  await expect(gateway.chat(request, search, hangUp.signal)).rejects.toThrow();
  await eventually(async () => expect((await report(gateway)).budget.spent).toBeCloseTo(1, 1));
});

test('spend and holds by client are in the metrics and on the command line', async () => {
  const gateway = await start({ budget: { amount: 50, per: 'month' }, rpm: 600 });
  await gateway.chat(uniqueRequest(), search);
  gateway.provider.set('a', () => ({ kind: 'text', text: 'Fine!', promptTokens: 1000 }));
  await gateway.chat(uniqueRequest(), search);
  const lines = (await gateway.send('GET', '/metrics')).text.split('\n');
  expect(lines.filter((line) => line.startsWith('canarygate_client_')).sort()).toEqual([
    'canarygate_client_budget_spent{client="search"} 2',
    'canarygate_client_budget{client="search"} 50',
    'canarygate_client_cost_total{client="search"} 2',
    'canarygate_client_requests_total{client="search",outcome="delivered"} 1',
    'canarygate_client_requests_total{client="search",outcome="held"} 1',
  ]);
  await gateway.service.app.usageStats.flush();
  const { stdout } = await operatorOf((await gateway.replica()).url)('clients');
  expect(stdout).toMatch(/^search +1 +1 +0 +2\.00 +2\.00 +all +600 +2\.00 of 50\.00 per month, until /m);
});

test('a client with no limits costs no trip to the store, and a write whose answer is lost counts once', async () => {
  const { config, stop } = await freshStoreConfig('embedded');
  const store = await openStore(config, silentLog);
  onTestFinished(() => store.close().then(stop));
  const budget = { amount: 1000, per: 'month' } as const;
  let clients: any = { bot: { key: 'k' } };
  const limiterOf = () => new ClientLimiter({ store, now: Date.now, clients: () => clients });
  const limiter = limiterOf();
  const commit = store.commit.bind(store);
  const [reads, commits] = [vi.spyOn(store, 'get'), vi.spyOn(store, 'commit')];
  limiter.count('bot', { requests: 1, cost: 1 });
  await limiter.sync();
  expect(reads.mock.calls.length + commits.mock.calls.length).toBe(0);

  clients = { bot: { key: 'k', budget } };
  limiter.count('bot', { cost: 1 });
  commits.mockImplementationOnce((change) => commit(change).then(() => Promise.reject(new StoreUnavailable('Lost'))));
  await expect(limiter.sync()).rejects.toThrow('Lost');
  limiter.count('bot', { cost: 2 });
  expect(limiter.budget('bot', budget).spent).toBe(3);
  await limiter.sync();
  const other = limiterOf();
  await other.sync();
  expect([limiter, other].map((each) => each.budget('bot', budget).spent)).toEqual([3, 3]);
});

test('periods follow the UTC calendar, with no gap between them', () => {
  const times = fc.integer({ min: Date.UTC(2020, 0), max: Date.UTC(2100, 0) });
  const property = fc.property(fc.constantFrom(...PERIODS), times, (per, time) => {
    const { start, end } = periodAt(per, time);
    expect(start <= time && time < end && periodAt(per, end).start === end).toBe(true);
    const pattern = { hour: /:00:00 GMT/, day: / 00:00:00/, week: /^Mon.* 00:00:00/, month: /, 01 .* 00:00:00/ };
    expect(new Date(start).toUTCString()).toMatch(pattern[per]);
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  [
    { budget: { amount: 5, per: 'day' } },
    'auth.clients.search.budget: a budget cannot count calls to a model with no price, and this client can reach b;',
  ],
  [{ routes: ['plian'] }, 'auth.clients.search.routes[0]: this is not under routes; did you mean "plain"?'],
  [{ budget: { amount: 5, per: 'daily' } }, 'auth.clients.search.budget.per: expected hour, day, week or month'],
  [{ key: 'bot-key' }, 'the same token as the client "search"'],
])('the limits %j are a clear mistake', async (limits, message) => {
  const routes = { plain, other: { ...plain, fallback: ['b'] } };
  const load = (given: object) =>
    configOf(settingsFor('http://127.0.0.1:1/v1', ['a', 'b'], settingsWith(given, { routes })), { env: {}, cwd: '.' });
  await expect(load(limits)).rejects.toThrow(message);
  await load({ routes: ['plain'], budget: { amount: 5, per: 'Day' } });
});
