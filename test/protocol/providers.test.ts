import { describe, expect, test } from 'vitest';
import type { Received } from '../support/upstream.ts';
import { whole } from '../upstream/rig.ts';
import { message, text } from './messages-wire.ts';
import { CLIENT_KEY, FINDING, FINDINGS, PROVIDER_KEY, startScripted } from './scripted-gateway.ts';

const CHAT = '/chat/completions';
const COUNT = '/messages/count_tokens';
const SAID = JSON.stringify(FINDING);
const NOT_FOUND = { status: 404, body: { error: { message: 'File Not Found', type: 'not_found_error', code: 404 } } };
const PLAYS: Record<string, object> = {
  [CHAT]: whole({ content: SAID }),
  '/messages': { body: message([text(SAID)]) },
  '/responses': {
    body: {
      object: 'response',
      status: 'completed',
      output: [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: SAID }] }],
    },
  },
  [COUNT]: { body: { input_tokens: 42 } },
  '/responses/input_tokens': { body: { object: 'response.input_tokens', input_tokens: 42 } },
  '/responses/compact': {
    body: { object: 'response.compaction', output: [{ type: 'compaction', id: 'cmp_1', encrypted_content: 'abc' }] },
  },
};

/** A provider with these paths, or with all. */
const having =
  (...paths: string[]) =>
  ({ url }: Received) => {
    const path = url.replace(/^\/v1|\?.*/g, '');
    return paths.length === 0 || paths.includes(path) ? PLAYS[path] : NOT_FOUND;
  };

let serial = 0;
function bodyFor(path: string, more: object = {}) {
  const content = `Review change ${serial++}.`;
  return {
    model: 'review',
    ...(path.startsWith('/responses') ? { input: content } : { messages: [{ role: 'user', content }] }),
    ...more,
  };
}

const modelOf = ({ headers }: { headers: Headers }) => headers.get('x-canarygate-model');

describe('what goes upstream', () => {
  test.each(Object.keys(PLAYS))(
    "at %s has the provider's key and the session's name, and nothing that identifies the client",
    async (path) => {
      const gateway = await startScripted({ a: having() });
      const secrets = [
        'api-key',
        'cookie',
        'openai-organization',
        'openai-project',
        'anthropic-workspace-id',
        'chatgpt-account-id',
        'x-goog-api-key',
      ];
      const needed = {
        'session-id': 's1',
        'x-claude-code-session-id': 's2',
        'openai-beta': 'b1',
        'anthropic-beta': 'b2',
      };
      const headers = {
        ...Object.fromEntries(secrets.map((name) => [name, CLIENT_KEY])),
        authorization: `Bearer ${CLIENT_KEY}`,
        ...needed,
      };

      expect((await gateway.ask(`${path}?beta=true&key=${CLIENT_KEY}`, bodyFor(path), headers)).status).toBe(200);
      const [got] = gateway.upstream.received as [Received];
      expect(JSON.stringify(got)).not.toContain(CLIENT_KEY);
      expect(got.headers).toMatchObject(needed);
      expect([got.url, got.headers.authorization, got.headers['x-api-key'], got.headers['anthropic-version']]).toEqual(
        path.startsWith('/messages')
          ? [`/v1${path}?beta=true`, undefined, PROVIDER_KEY, '2023-06-01']
          : [`/v1${path}`, `Bearer ${PROVIDER_KEY}`, undefined, undefined],
      );
    },
  );

  test("has the client's version, the betas of both, and the provider's query", async () => {
    const a = { headers: { 'Anthropic-Beta': 'one,two' }, query: { 'api-version': '1' } };
    const gateway = await startScripted({ a: having() }, { providers: { a } });
    await gateway.ask('/messages?beta=true&api-version=2', bodyFor('/messages'), {
      'anthropic-beta': 'two, three',
      'anthropic-version': '2030-01-01',
    });

    expect(gateway.upstream.received).toMatchObject([
      {
        url: '/v1/messages?api-version=1&beta=true',
        headers: { 'anthropic-beta': 'one,two,three', 'anthropic-version': '2030-01-01' },
      },
    ]);
  });

  test.each([
    [CHAT, { temperature: 0, seed: 7, store: false }],
    ['/responses', { temperature: 1, store: false, max_output_tokens: 9, max_tokens: 5 }],
    ['/messages', { temperature: 0, top_k: 3, max_tokens: 5 }],
    [COUNT, { max_tokens: 5 }],
  ])("at %s has the model's params for that API", async (path, expected) => {
    const params = {
      temperature: 0,
      top_p: null,
      max_tokens: null,
      seed: 7,
      store: false,
      responses: { temperature: 1, max_output_tokens: 9 },
      messages: { top_k: 3 },
    };
    const gateway = await startScripted({ a: having() }, { models: { a: { params } } });
    const body = bodyFor(path);
    await gateway.ask(path, { ...body, top_p: 0.5, max_tokens: 5 });

    expect(gateway.upstream.received[0]?.body).toEqual({ ...body, model: 'a', ...expected });
  });

  test.each([
    [{ messages: { model: 'other' } }, 'params cannot set'],
    [{ responses: { fallbacks: ['other'] } }, 'unproven model'],
    [{ chat: 1 }, 'expected the fields to set in the chat API'],
  ])('cannot be sent to another model by params of %j', async (params, problem) => {
    await expect(startScripted({ a: {} }, { models: { a: { params } } })).rejects.toThrow(problem);
  });
});

describe('a provider that lacks an API', () => {
  test('is skipped for those requests alone, if it lists its own', async () => {
    const providers = { a: { apis: ['chat'] }, b: { apis: ['messages', 'responses'] } };
    const gateway = await startScripted({ a: having(), b: having() }, { providers, route: FINDINGS });

    for (let round = 0; round < 5; round++)
      for (const [path, model] of [
        [CHAT, 'a'],
        ['/messages', 'b'],
        ['/responses', 'b'],
        [COUNT, 'b'],
      ] as const)
        expect(modelOf(await gateway.ask(path, bodyFor(path)))).toBe(model);
  });

  test('gets its client an error that says what to do, where the route has no other', async () => {
    const gateway = await startScripted({ a: having() }, { providers: { a: { apis: ['chat'] } }, route: FINDINGS });
    const { status, body } = await gateway.ask('/messages', bodyFor('/messages'));

    expect([status, body.error.code]).toEqual([400, 'unsupported_api']);
    expect(body.error.message).toContain('Set the client to use chat, or add a model whose provider has messages');
    expect(gateway.upstream.calls()).toBe(0);
  });

  test.each([
    ['/messages', CHAT],
    [CHAT, '/messages'],
    [COUNT, '/messages'],
  ])('and answers 404 at %s keeps its circuit closed for %s', async (missing, present) => {
    const gateway = await startScripted({ a: having(present) });
    const session = { 'x-claude-code-session-id': 's' };
    for (let round = 0; round < 7; round++) {
      const { status, body } = await gateway.ask(missing, bodyFor(missing), session);
      expect([status, body.error.message]).toEqual(
        missing === COUNT
          ? [404, `No provider of this route has ${COUNT}.`]
          : [502, expect.stringContaining('providers.a.apis')],
      );
    }
    expect((await gateway.state()).models.a.circuit).toBe('closed');
    expect((await gateway.ask(present, bodyFor(present), session)).status).toBe(200);
  });

  test('is told from one that lacks the model, whose circuit opens', async () => {
    const gateway = await startScripted({
      a: { status: 404, body: { error: { type: 'not_found_error', message: 'model: a' } } },
    });
    for (let round = 0; round < 5; round++) await gateway.ask('/messages', bodyFor('/messages'));
    expect((await gateway.state()).models.a.circuit).toBe('open');
  });
});

describe.each([COUNT, '/responses/input_tokens', '/responses/compact'])('%s, on a route with a contract,', (path) => {
  test('is relayed by a model that has it, never by a halted one, and is never held', async () => {
    const route = { ...FINDINGS, models: ['a'], fallback: ['b'] };
    const gateway = await startScripted({ a: having(CHAT), b: having() }, { route });

    expect(await gateway.ask(path, bodyFor(path))).toMatchObject({ status: 200, ...PLAYS[path] });
    for (const model of ['a', 'b']) await gateway.post('/halt', { model, reason: 'Drifted' });
    expect((await gateway.ask(path, bodyFor(path))).status).toBe(503);
    expect([gateway.upstream.calls(), (await gateway.state()).queue.open]).toEqual([2, 0]);
  });

  test("lets no model's answer past the judge, and needs a key", async () => {
    const gateway = await startScripted({ a: PLAYS[path.replace(/\/\w+$/, '')] as object }, { route: FINDINGS });

    const relayed = await gateway.ask(path, bodyFor(path));
    expect(relayed.status).toBe(502);
    expect(relayed.text).not.toContain(FINDING.reason);
    expect((await gateway.ask(path, bodyFor(path, { stream: true }))).status).toBe(400);
    expect((await gateway.ask(path, bodyFor(path), { 'x-api-key': 'another-key' })).status).toBe(401);
  });
});

test('a compacted conversation goes on with the model that compacted it', async () => {
  const compacting = (received: Received) =>
    received.url.endsWith('/compact')
      ? { body: { object: 'response.compaction', output: [{ type: 'compaction', id: `cmp_${serial++}` }] } }
      : having()(received);
  const gateway = await startScripted({ a: compacting, b: compacting });

  for (let round = 0; round < 12; round++) {
    const asked = { role: 'user', content: `Review change ${round}.` };
    const compacted = await gateway.ask('/responses/compact', { input: [asked] });
    const next = await gateway.ask('/responses', {
      input: [asked, ...compacted.body.output, { role: 'user', content: 'Go on.' }],
    });
    expect([next.status, modelOf(next)]).toEqual([200, modelOf(compacted)]);
  }
});

test("counting tokens takes from a client's rate, and not from its budget", async () => {
  const bot = { key: CLIENT_KEY, rpm: 2, budget: { amount: 1, per: 'day' } };
  const models = { a: { price: { input: 1e6, output: 1e6 } } };
  const gateway = await startScripted({ a: having() }, { models, auth: { clients: { bot } } });

  for (const status of [200, 200, 429]) expect((await gateway.ask(COUNT, bodyFor(COUNT))).status).toBe(status);
});
