import { describe, expect, test } from 'vitest';
import { APIS, eventsOf, streamedText } from './apis.ts';
import { serveRoute } from './gateway.ts';
import { startServer } from './server.ts';

const QUESTION = 'What is the capital of France?';
const CITY = {
  type: 'object',
  properties: { city: { type: 'string' } },
  required: ['city'],
  additionalProperties: false,
};

const UNCHECKED = { contract: 'none' };
const TEXT = { contract: { format: 'text', schema: { type: 'string', minLength: 1 } }, fixtures: 'none' };
const JSON_CITY = { contract: { schema: CITY }, fixtures: 'none' };
const WITH_FALLBACK = { ...TEXT, models: ['first'], fallback: ['second'] };
/** With these, llama.cpp goes on until it runs out of tokens or context. */
const ENDLESS = { flags: ['--ignore-eos'] };

const modelOf = (response: { headers: Headers }) => response.headers.get('x-canarygate-model');

describe.each(APIS)('$name', (api) => {
  const serveOne = async (route: object, flags?: string[]) => {
    const server = await startServer('SmolLM2-360M-Instruct', { flags });
    return { server, ...(await serveRoute(api, { local: { server } }, route)) };
  };

  test.each([
    ['with no contract', UNCHECKED],
    ['under a contract', TEXT],
  ])('a reply and a stream are delivered %s', async (_, route) => {
    const gateway = await serveOne(route);

    const reply = await gateway.ask(QUESTION);
    expect(reply.status, reply.text).toBe(200);
    expect(modelOf(reply)).toBe('local');
    expect(api.textOf(reply.body)).toContain('Paris');
    expect(api.outputTokensOf(reply.body)).toBeGreaterThan(0);

    const stream = await gateway.ask(QUESTION, { stream: true });
    expect(stream.headers.get('content-type'), stream.text).toContain('text/event-stream');
    expect(streamedText(api, stream.text)).toContain('Paris');
    expect(eventsOf(stream.text).filter(api.finishes)).toHaveLength(1);
  });

  test('constrained JSON is delivered, whole and streamed', async () => {
    const { params, flags } = api.constrain(CITY);
    const gateway = await serveOne(JSON_CITY, flags);

    const reply = await gateway.ask(QUESTION, params);
    expect(reply.status, reply.text).toBe(200);
    expect(JSON.parse(api.textOf(reply.body))).toEqual({ city: 'Paris' });

    const stream = await gateway.ask(QUESTION, { ...params, stream: true });
    expect(JSON.parse(streamedText(api, stream.text))).toEqual({ city: 'Paris' });
  });

  test('prose under a JSON contract is held after one call, and the same request then gets the resolution', async () => {
    const gateway = await serveOne(JSON_CITY);

    const held = await gateway.ask(QUESTION);
    expect(held.status, held.text).toBe(400);
    const id = held.headers.get('x-canarygate-queue-id') as string;
    const item = JSON.parse((await gateway.cli('queue', 'show', id, '--json')).stdout);
    expect(item).toMatchObject({
      reason: 'violation',
      attempts: [{ reply: expect.stringContaining('Paris'), violations: [{ code: 'unparseable' }] }],
    });

    expect(await gateway.cli('queue', 'resolve', id, '--answer', '{"city":"Paris"}')).toMatchObject({ code: 0 });
    const again = await gateway.ask(QUESTION);
    expect(modelOf(again)).toBe('manual');
    expect(JSON.parse(api.textOf(again.body))).toEqual({ city: 'Paris' });
    expect(gateway.server.generations()).toBe(1);
  });

  test.each([
    ['the token limit', { question: QUESTION, maxTokens: 3 }],
    ['the context window', { question: `${'word '.repeat(200)}${QUESTION}`, maxTokens: 200 }],
  ])('a reply that %s cut short is held, though its text passes the contract', async (_, { question, maxTokens }) => {
    const server = await startServer('SmolLM2-135M-Instruct', { context: 256, ...ENDLESS });
    const gateway = await serveRoute(api, { local: { server } }, TEXT);

    for (const stream of [false, true]) {
      const held = await gateway.ask(question, { maxTokens, stream });
      expect(held.status, held.text).toBe(400);
      const item = await gateway.get(`/queue/${held.headers.get('x-canarygate-queue-id')}`);
      expect(item.body.attempts).toMatchObject([{ violations: [{ code: 'truncated' }] }]);
    }
  });

  test('a prompt that overflows the context goes to the fallback, with no retry and no strike', async () => {
    const first = { server: await startServer('SmolLM2-135M-Instruct', { context: 256 }) };
    const second = { server: await startServer('SmolLM2-360M-Instruct') };
    const gateway = await serveRoute(api, { first, second }, WITH_FALLBACK);
    const long = `${'The river runs past the old mill. '.repeat(30)}\n\n${QUESTION}`;

    const reply = await gateway.ask(long);
    expect(modelOf(reply), reply.text).toBe('second');
    expect(api.textOf(reply.body)).toContain('Paris');
    const stream = await gateway.ask(long, { stream: true });
    expect(modelOf(stream), stream.text).toBe('second');
    expect(streamedText(api, stream.text)).toContain('Paris');

    expect(await gateway.faults('first', 'too_long')).toBe(2);
    expect((await gateway.state()).models.first).toMatchObject({ status: 'active', strikes: 0, circuit: 'closed' });
  });

  test("when a server is killed mid-stream, the client gets the fallback's reply and none of the first", async () => {
    const first = { server: await startServer('SmolLM2-135M-Instruct', ENDLESS) };
    const second = { server: await startServer('SmolLM2-360M-Instruct') };
    const gateway = await serveRoute(api, { first, second }, WITH_FALLBACK);

    const asking = gateway.ask(QUESTION, { stream: true, maxTokens: 1000 });
    await first.server.generated(8);
    await first.server.kill();
    const stream = await asking;

    expect(modelOf(stream), stream.text).toBe('second');
    expect(streamedText(api, stream.text)).toBe('The capital of France is Paris.');
    expect(await gateway.state()).toMatchObject({ models: { first: { strikes: 0 } }, queue: { open: 0 } });
  });

  test('with no contract, a stream whose server is killed ends in an error', async () => {
    const server = await startServer('SmolLM2-135M-Instruct', ENDLESS);
    const gateway = await serveRoute(api, { local: { server } }, UNCHECKED);

    const asking = gateway.ask(QUESTION, { stream: true, maxTokens: 1000 });
    await server.generated(16);
    await server.kill();
    const { text } = await asking;

    expect(streamedText(api, text)).toContain('Paris');
    expect(eventsOf(text).filter(api.finishes)).toEqual([]);
    expect(JSON.stringify(eventsOf(text).at(-1))).toContain('"error"');
  });
});
