import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { competent, failing, offContract } from '../../src/demo/behaviours.ts';
import { eventually, startGateway, uniqueRequest } from '../support/gateway.ts';

const modelOf = (response) => response.headers.get('x-canarygate-model');

describe('which route', () => {
  const routes = {
    prose: { models: ['p'], contract: 'none', aliases: ['gpt-4o-mini'], match: 'Describe' },
    review: { models: ['r'], aliases: ['gpt-4o-mini'], match: 'Review' },
    chat: { models: ['c'], contract: 'none' },
  };
  const models = { p: competent, r: competent, c: competent };

  test('the URL decides, then name or alias with its match, and a contract wins a tie', async () => {
    const gateway = await startGateway(models, { settings: { routes } });
    const ask = async (model: string, content: string, prefix = '/v1') => {
      const response = await gateway.send('POST', `${prefix}/chat/completions`, uniqueRequest(content, { model }));
      return modelOf(response) ?? response.body.error.code;
    };
    expect(await ask('gpt-4o-mini', 'Review this')).toBe('r');
    expect(await ask('gpt-4o-mini', 'Describe this')).toBe('p');
    expect(await ask('gpt-4o-mini', 'Review this\n+ // Describe')).toBe('r');
    expect(await ask('gpt-4o-mini', 'Something else')).toBe('model_not_found');
    expect(await ask('chat', 'Review this', '')).toBe('c');
    expect(await ask('r', 'Review this')).toBe('model_not_found');
    expect(await ask('chat', 'Hello', '/routes/review')).toBe('r');
    expect(await ask('review', 'Review this', '/routes/chat/v1')).toBe('c');
    expect(await ask('review', 'Review this', '/routes/nothing')).toBe('model_not_found');
    await gateway.reload({ routes: { ...routes, review: { ...routes.review, default: true } } });
    expect(await ask('anything', 'Something else')).toBe('r');
  });

  test('GET /models lists routes and aliases, never models', async () => {
    const gateway = await startGateway(models, { settings: { routes } });
    const ids = async (path: string) => (await gateway.send('GET', path)).body.data.map(({ id }) => id).sort();
    expect(await ids('/v1/models')).toEqual(['chat', 'gpt-4o-mini', 'prose', 'review']);
    expect(await ids('/routes/review/models')).toEqual(['gpt-4o-mini', 'review']);
  });
});

test("a client cannot pick a model, and its credentials stay here while the provider's and traceparent go", async () => {
  const settings = {
    auth: { clients: { bot: 'client-key' } },
    providers: { sim: { apiKey: 'provider-key', headers: { 'x-team': 'review' } } },
    models: { a: { params: { temperature: null, top_p: 0.9 } } },
    routes: { review: { models: ['a'], fallback: ['b'] } },
  };
  const gateway = await startGateway({ a: competent, b: competent }, { settings });
  const traceparent = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01';
  const body =
    '{"model":"b","messages":[{"role":"user","content":"x"}],"mod\\u0065l":"b","models":["b"],"route":"fallback","fallbacks":["b"],"temperature":1,"custom":7}';
  expect(
    modelOf(await gateway.chat(body, { authorization: 'Bearer client-key', cookie: 'session=1', traceparent })),
  ).toBe('a');
  const [call] = gateway.liveCalls();
  expect(call!.body).toEqual({ model: 'a', messages: [{ role: 'user', content: 'x' }], custom: 7, top_p: 0.9 });
  expect(call!.headers).toMatchObject({ authorization: 'Bearer provider-key', 'x-team': 'review', traceparent });
  expect(JSON.stringify(call!.headers)).not.toMatch(/client-key|session/);
});

describe('a notice', () => {
  const settings = (limits = {}) => ({ routes: { review: { models: ['a'], notice: true } }, limits });
  const noticeIn = (response) => {
    expect(response.status).toBe(200);
    return JSON.parse(response.body.choices[0].message.content);
  };

  test("stands in for a hold, at the top severity, with the queue id and none of the model's words", async () => {
    const gateway = await startGateway({ a: competent }, { settings: settings() });
    gateway.provider.set('a', offContract);
    const response = await gateway.chat();
    const id = response.headers.get('x-canarygate-queue-id');
    expect(noticeIn(response)).toMatchObject({
      severity: 'high',
      reason: expect.stringMatching(new RegExp(`NOT REVIEWED.*${id}`, 's')),
    });
    expect(response.text).not.toContain('warning');
    expect((await gateway.get(`/queue/${id}`)).body.status).toBe('open');
  });

  test('also stands in for a full queue and a request past a limit, which the bot would swallow too', async () => {
    const gateway = await startGateway(
      { a: competent },
      { settings: settings({ queueItems: 1, requestBytes: '64KB' }) },
    );
    gateway.provider.set('a', offContract);
    await gateway.chat();
    expect(noticeIn(await gateway.chat()).reason).toMatch(/NOT REVIEWED.*queue_full/s);
    expect(noticeIn(await gateway.chat(uniqueRequest('x'.repeat(70_000)))).reason).toMatch(
      /NOT REVIEWED.*request_too_large/s,
    );
  });
});

describe('contract: none', () => {
  const frame = (content: string, finish: string | null = null) =>
    `data: ${JSON.stringify({ id: 'c', object: 'chat.completion.chunk', created: 1, model: 'm', choices: [{ index: 0, delta: { content }, finish_reason: finish }] })}\n\n`;

  /** Model `h` streams only what the test writes; `b` is its fallback. */
  async function byHand() {
    const streams: ServerResponse[] = [];
    const server = createServer(async (request, response) => {
      if (JSON.parse(await text(request)).stream)
        streams.push(response.writeHead(200, { 'content-type': 'text/event-stream' }));
      else response.writeHead(400).end('{}');
    });
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => void server.close().closeAllConnections());
    const settings = {
      providers: { hand: { baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}` } },
      models: { h: { provider: 'hand' } },
      routes: { chat: { models: ['h'], fallback: ['b'], contract: 'none' } },
    };
    const gateway = await startGateway({ b: competent }, { settings });
    const body = JSON.stringify(uniqueRequest('hello', { stream: true }));
    const response = fetch(`${gateway.url}/chat/completions`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
    const upstream = await eventually(() => streams[0] ?? Promise.reject(new Error('not asked yet')));
    return { gateway, upstream, response };
  }

  async function started() {
    const { gateway, upstream, response } = await byHand();
    upstream.write(frame('FIRST'));
    const reader = (await response).body!.pipeThrough(new TextDecoderStream()).getReader();
    expect((await reader.read()).value).toContain('FIRST');
    const rest = async () => {
      let all = '';
      for (let part = await reader.read(); !part.done; part = await reader.read()) all += part.value;
      return all;
    };
    return { gateway, upstream, rest };
  }

  test('a stream flows live', async () => {
    const { upstream, rest } = await started();
    upstream.end(`${frame('SECOND', 'stop')}data: [DONE]\n\n`);
    expect(await rest()).toMatch(/SECOND.*\n\ndata: \[DONE\]\n\n$/);
  });

  test('a halt cuts a stream with an error', async () => {
    const { gateway, upstream, rest } = await started();
    await gateway.post('/halt', { model: 'h', reason: 'test' });
    upstream.write(frame('SECOND'));
    expect(JSON.parse((await rest()).slice('data: '.length)).error.code).toBe('model_halted');
  });

  test('a stream that breaks after it began ends in an error, and no other model takes over', async () => {
    const { gateway, upstream, rest } = await started();
    upstream.destroy();
    expect(JSON.parse((await rest()).slice('data: '.length)).error.code).toBe('unreachable');
    expect(gateway.liveCalls()).toEqual([]);
  });

  test('a model halted before its first token gives way to another', async () => {
    const { gateway, upstream, response } = await byHand();
    await gateway.post('/halt', { model: 'h', reason: 'test' });
    upstream.write(frame('FIRST'));
    expect(modelOf(await response)).toBe('b');
    expect(await (await response).text()).not.toContain('FIRST');
  });

  test('any reply is delivered, and a failure is an ordinary error that queues nothing', async () => {
    const gateway = await startGateway(
      { a: competent },
      { settings: { routes: { chat: { models: ['a'], contract: 'none' } } } },
    );
    gateway.provider.set('a', () => '```\nplain words\n```');
    expect((await gateway.chat()).body.choices[0].message.content).toBe('```\nplain words\n```');
    const statuses = [];
    for (const status of [400, 500]) {
      gateway.provider.set('a', failing(status));
      statuses.push((await gateway.chat()).status);
    }
    expect(statuses).toEqual([400, 502]);
    expect((await gateway.state()).queue.open).toBe(0);
  });
});
