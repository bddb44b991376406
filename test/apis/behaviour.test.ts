import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, onTestFinished, test } from 'vitest';
import { type Behaviour, competent, downgrading, failing, offContract } from '../../src/demo/behaviours.ts';
import { review } from '../../src/demo/reviewer.ts';
import { fencing } from '../support/behaviours.ts';
import { eventually, SQL_INJECTION, startGateway } from '../support/gateway.ts';
import { startUpstream } from '../support/upstream.ts';
import { DIALECTS, eventsOf, opening, speak } from './dialects.ts';

const FINDING = review(SQL_INJECTION);
const CLIENT_KEY = 'client-key-for-tests';
const FORMS = [{ stream: false }, { stream: true }];
const LABEL = { type: 'object', required: ['label'], properties: { label: { enum: ['bug', 'billing'] } } };

describe.each(DIALECTS)('$name', (dialect) => {
  /** Routes with no fixtures, whose models need no canary run. */
  async function start(models: Record<string, Behaviour>, routes: Record<string, object>, more: object = {}) {
    const each = Object.entries(routes).map(([name, route]) => [name, { models: ['a'], fixtures: 'none', ...route }]);
    const settings = { routes: Object.fromEntries(each), auth: { clients: { bot: CLIENT_KEY } }, ...more };
    const gateway = await startGateway(models, { settings, settle: false });
    return { ...gateway, ask: speak(gateway, dialect, CLIENT_KEY) };
  }

  test("a reply is delivered as it was validated, counted at its price, and asked for without the client's key", async () => {
    const gateway = await start(
      { a: (call) => ({ kind: 'text', text: fencing(call) as string, promptTokens: 700 }) },
      { review: {} },
      { models: { a: { id: 'a', price: { input: 1000, output: 0 } } }, providers: { sim: { apiKey: 'provider-key' } } },
    );
    const usage = dialect.name === 'chat' ? { stream_options: { include_usage: true } } : {};
    for (const form of [{}, { stream: true, ...usage }]) {
      const { said, model, text } = await gateway.ask('review', [opening()], form);
      expect([said, model]).toEqual([{ text: JSON.stringify(FINDING), calls: [] }, 'a']);
      expect(text).not.toContain('```');
    }
    const calls = gateway.liveCalls();
    expect(calls.map(({ api, body }) => [api, body.model])).toEqual(FORMS.map(() => [dialect.name, 'a']));
    expect(JSON.stringify(calls)).toContain('provider-key');
    expect(JSON.stringify(calls)).not.toContain(CLIENT_KEY);
    await eventually(async () =>
      expect((await gateway.state()).models.a.traffic.total.live).toMatchObject({
        calls: 2,
        inputTokens: 1400,
        cost: 1.4,
      }),
    );
  });

  test("a bad reply is held, in the API's shape, until a person's answer is delivered in its place", async () => {
    const gateway = await start({ a: offContract, b: competent }, { review: { fallback: ['b'] } });
    for (const form of FORMS) {
      const turns = [opening()];
      const { status, body, queueId, headers } = await gateway.ask('review', turns, form);
      const error = { type: 'invalid_request_error', code: 'held_for_review', reason: 'violation', queue_id: queueId };
      expect([status, headers.get('x-should-retry')]).toEqual([400, 'false']);
      expect(body).toEqual({ ...dialect.envelope, error: expect.objectContaining(error) });
      expect((await gateway.ask('review', turns, form)).queueId).toBe(queueId);
      expect((await gateway.post(`/queue/${queueId}/resolve`, { answer: FINDING })).status).toBe(200);
      const { said, model } = await gateway.ask('review', turns, form);
      expect([JSON.parse(said!.text), model]).toEqual([FINDING, 'manual']);
    }
    expect(gateway.liveCalls().map(({ model }) => model)).toEqual(['a', 'a']);
  });

  test('a reply that is cut, filtered, refused or empty is held, and so is a call that the contract does not cover', async () => {
    const gateway = await start({ a: competent }, { review: {} });
    const text = JSON.stringify(FINDING);
    const cases: [Behaviour, string][] = [
      [() => ({ kind: 'text', text, finish: 'length' }), 'violation'],
      [() => ({ kind: 'text', text, finish: 'content_filter' }), 'refusal'],
      [
        () => ({ kind: 'refusal', text: 'No.', finish: dialect.name === 'messages' ? 'content_filter' : 'stop' }),
        'refusal',
      ],
      [() => '', 'violation'],
      [() => ({ kind: 'tool_call', name: 'read', arguments: '{}', text }), 'violation'],
    ];
    for (const [behaviour, reason] of cases) {
      gateway.provider.set('a', behaviour);
      for (const form of FORMS) expect((await gateway.ask('review', [opening()], form)).body.error.reason).toBe(reason);
    }
  });

  test('a hold is a notice on a route that has one', async () => {
    const gateway = await start({ a: offContract }, { review: { notice: true } });
    for (const form of FORMS) {
      const { said, model, queueId } = await gateway.ask('review', [opening()], form);
      expect(model).toBe('notice');
      expect(JSON.parse(said!.text)).toMatchObject({ severity: 'high', reason: expect.stringContaining(queueId!) });
    }
  });

  test("a contract's tool is judged and delivered without the prose beside it, and a person can answer for it", async () => {
    const calling =
      (label: string): Behaviour =>
      () => ({ kind: 'tool_call', name: 'file', arguments: JSON.stringify({ label }), text: 'Unjudged.' });
    const gateway = await start({ a: calling('bug') }, { labels: { contract: { schema: LABEL, tool: 'file' } } });
    const filed = (label: string) => ({
      text: '',
      calls: [{ id: expect.any(String), name: 'file', arguments: { label } }],
    });
    for (const form of FORMS) {
      const more = { ...form, tools: [dialect.tool('file', LABEL)] };
      gateway.provider.set('a', calling('bug'));
      expect((await gateway.ask('labels', [opening()], more)).said).toEqual(filed('bug'));
      gateway.provider.set('a', calling('other'));
      const turns = [opening()];
      const { queueId } = await gateway.ask('labels', turns, more);
      await gateway.post(`/queue/${queueId}/resolve`, { answer: { label: 'billing' } });
      expect((await gateway.ask('labels', turns, more)).said).toEqual(filed('billing'));
    }
  });

  test("under the request's own schema, an agent's steps pass with their text, and its last reply is judged", async () => {
    const step: Behaviour = () => ({ kind: 'tool_call', name: 'read', arguments: '{"page":1}', text: 'Reading.' });
    const gateway = await start({ a: step }, { own: { contract: 'request', fixtures: undefined } });
    for (const form of FORMS) {
      const more = { ...form, ...dialect.format(LABEL), tools: [dialect.tool('read', { type: 'object' })] };
      const first = opening();
      gateway.provider.set('a', step);
      const { said } = await gateway.ask('own', [first], more);
      expect(said).toMatchObject({ text: 'Reading.', calls: [{ name: 'read', arguments: { page: 1 } }] });
      const next = (result: string) => gateway.ask('own', [first, ...dialect.ran(said!.calls[0]!, result)], more);
      gateway.provider.set('a', () => '{"label":"bug"}');
      expect((await next('It crashes.')).said?.text).toBe('{"label":"bug"}');
      gateway.provider.set('a', () => '{"label":"other"}');
      expect((await next('It is slow.')).body.error.reason).toBe('violation');
    }
  });

  test('a fault goes to another model, and a request that none answers is held and can be sent again', async () => {
    const cut: Behaviour = () => ({ kind: 'text', text: JSON.stringify({ ...FINDING, severity: 'low' }), cut: true });
    const gateway = await start(
      { a: failing(401), cut, b: competent },
      { review: { models: ['a', 'cut'], fallback: ['b'] }, alone: { models: ['b'] } },
    );
    const answers = await Promise.all(FORMS.map((form) => gateway.ask('review', [opening()], form)));
    expect(answers.map(({ said, model }) => [JSON.parse(said!.text), model])).toEqual(FORMS.map(() => [FINDING, 'b']));

    gateway.provider.set('b', failing(501));
    const { status, body, queueId } = await gateway.ask('alone', [opening()], { stream: true });
    expect([status, body.error.reason]).toEqual([503, 'unreachable']);
    gateway.provider.set('b', competent);
    await gateway.post(`/queue/${queueId}/retry`);
    expect((await gateway.get(`/queue/${queueId}`)).body).toMatchObject({ status: 'resolved', answer: FINDING });
    expect(new Set(gateway.liveCalls().map(({ api }) => api))).toEqual(new Set([dialect.name]));
  });

  test('with no contract a stream flows live, and has no normal end if its model is halted meanwhile', async () => {
    const upstream = await startUpstream();
    onTestFinished(() => upstream.close());
    const plain = { contract: 'none', fixtures: undefined };
    const gateway = await start(
      { a: () => 'Any prose.' },
      { plain, live: { ...plain, models: ['b'] } },
      { providers: { own: { baseUrl: upstream.baseUrl } }, models: { b: { provider: 'own' } } },
    );
    expect((await gateway.ask('plain')).said?.text).toBe('Any prose.');
    const { said, text } = await gateway.ask('plain', [opening()], { stream: true });
    expect(said?.text).toBe('Any prose.');

    const events = text.split(/(?<=\n\n)/);
    let finish = () => {};
    upstream.answer('b', ({ body }, response) => {
      if (!body.stream) return { status: 400 };
      response.write(events.slice(0, -1).join(''));
      finish = () => response.end(events.at(-1));
    });
    const response = await fetch(`${gateway.url}/routes/live${dialect.path}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...dialect.key(CLIENT_KEY) },
      body: JSON.stringify({ ...dialect.body([opening()]), stream: true }),
    });
    await gateway.post('/halt', { model: 'b', reason: 'A test.' });
    finish();
    const cut = await response.text();
    expect(cut).toContain('Any prose.');
    expect(cut).not.toMatch(/\[DONE\]|response\.completed|message_stop/);
    expect(eventsOf(cut).find((event) => event.error).error.code).toBe('model_halted');
  });

  test("the gateway's own errors take the API's shape, as its OpenAPI page says", async () => {
    const gateway = await start({ a: competent }, { review: {} }, { limits: { nesting: 16 } });
    const post = (body: unknown, key = CLIENT_KEY, prefix = '/v1') =>
      gateway.send('POST', prefix + dialect.path, body, dialect.key(key));
    const good = dialect.body([opening()]);
    const refused = [
      await post(good, 'a-wrong-key'),
      await post('{"model":'),
      await post({}),
      await post(`{"a":${'['.repeat(20)}${']'.repeat(20)}}`),
      await post(good, CLIENT_KEY, '/routes/other'),
    ];
    expect(refused.map(({ status, body: { error, ...envelope } }) => [status, error.code, envelope])).toEqual([
      [401, 'invalid_api_key', dialect.envelope],
      [400, 'invalid_json', dialect.envelope],
      [400, 'missing_required_parameter', dialect.envelope],
      [413, 'too_deep', dialect.envelope],
      [404, 'model_not_found', dialect.envelope],
    ]);
    const { paths } = (await gateway.send('GET', '/openapi.json')).body;
    const ajv = new Ajv2020({ strict: false });
    const problems = ({ content }: any, value: unknown) =>
      ajv.validate(content['application/json'].schema, value) ? null : ajv.errors;
    for (const prefix of ['', '/v1', '/routes/review', '/routes/review/v1']) {
      const { requestBody, responses } = paths[prefix.replace('review', '{route}') + dialect.path].post;
      const { status, body } = await post(good, CLIENT_KEY, prefix);
      expect([status, problems(requestBody, good), problems(responses[200], body)]).toEqual([200, null, null]);
      expect(refused.map((each) => problems(responses.default, each.body))).toEqual(refused.map(() => null));
    }
  });

  test('the canary asks its fixtures and probes in the API, with one made of a held request, and halts a model that misses', async () => {
    const gateway = await startGateway(
      { a: competent },
      { settings: { routes: { review: { models: ['a'], api: dialect.name } } } },
    );
    const ask = speak(gateway, dialect);
    expect(Object.values((await gateway.state()).models.a.probes)).toEqual(['PASS', 'PASS', 'PASS']);
    gateway.provider.set('a', offContract);
    const turns = [opening()];
    const { queueId } = await ask('review', turns, { stream: true });
    await gateway.post(`/queue/${queueId}/resolve`, { answer: FINDING, fixture: true });

    gateway.provider.set('a', downgrading);
    await gateway.post('/canary');
    const { calls } = gateway.provider;
    expect(new Set(calls.map(({ api, kind }) => `${api} ${kind}`))).toEqual(
      new Set(['fixture', 'probe', 'live'].map((kind) => `${dialect.name} ${kind}`)),
    );
    expect(calls.filter(({ prompt }) => prompt.startsWith(turns[0]!.content)).map(({ body }) => body.stream)).toEqual([
      true,
      undefined,
    ]);
    expect((await gateway.state()).models.a.halted).toBeTruthy();
    expect((await ask('review')).body.error.reason).toBe('no_eligible_model');
  });
});
