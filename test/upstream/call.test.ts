import { getEventListeners, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { startUpstream } from '../support/upstream.ts';
import { chat, completionOf, DONE, delta, drip, faultOf, flood, frame, KEY, useProvider, whole } from './rig.ts';

const { ask, upstream } = useProvider();
const request = chat({ stream: true });
const OK = whole({ content: 'ok' });
const END = delta({}, 'stop') + DONE;

describe('the request', () => {
  test("carries the provider's key, headers and query, and the trace", async () => {
    const traceparent = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01';
    await ask(OK, { provider: { headers: { 'x-title': 'bot' }, query: { 'api-version': '1&2' } }, traceparent });
    expect(upstream().received.at(-1)).toMatchObject({
      url: '/v1/chat/completions?api-version=1%262',
      headers: { authorization: `Bearer ${KEY}`, 'x-title': 'bot', traceparent, 'accept-encoding': 'identity' },
    });
  });

  test('has no authorization without a key', async () => {
    await ask(OK, { provider: { apiKey: undefined } });
    expect(upstream().received.at(-1)?.headers.authorization).toBeUndefined();
  });

  test('arrives whole and with its length when it is large', async () => {
    const prompt = 'é語'.repeat(200_000);
    completionOf(await ask(OK, { request: chat({}, prompt) }));
    const { headers, text, body } = upstream().received.at(-1)!;
    expect(body.messages[0].content === prompt).toBe(true);
    expect(headers['content-length']).toBe(String(Buffer.byteLength(text)));
  });

  test('is a fault, not an exception, when it cannot be sent', async () => {
    const gone = await startUpstream();
    await gone.close();
    const refused = faultOf(await ask(OK, { provider: { baseUrl: gone.baseUrl } }));
    expect(refused).toMatchObject({
      code: 'network',
      retryable: false,
      summary: expect.stringContaining('ECONNREFUSED'),
    });
    expect(faultOf(await ask(OK, { provider: { apiKey: 'line\nbreak' } })).code).toBe('network');
  });
});

describe('deadlines', () => {
  test("keep-alive newlines do not extend the attempt's", async () => {
    const fault = faultOf(await ask((_, response) => drip(response, '\n'), { timeoutMs: 100 }));
    expect(fault).toMatchObject({ code: 'timeout', retryable: false });
  });

  test.each([': waiting\n\n', delta({ role: 'assistant', content: '' })])('%j is no first token', async (piece) => {
    const outcome = await ask((_, response) => drip(response, piece), { request, timeouts: { firstToken: 100 } });
    expect(faultOf(outcome).summary).toBe('no token came within 100 ms');
  });

  test('comments do not hide a stall', async () => {
    const script = (_: unknown, response: any) => {
      response.write(delta({ content: 'a' }));
      drip(response, ': waiting\n\n');
    };
    expect(faultOf(await ask(script, { request, timeouts: { stall: 100 } })).summary).toContain('stalled');
  });

  test("reasoning is progress, up to the attempt's limit", async () => {
    const script = (_: unknown, response: any) => drip(response, delta({ reasoning_content: 'hm' }));
    const outcome = await ask(script, { request, timeouts: { firstToken: 1000, stall: 1000, attempt: 1500 } });
    expect(faultOf(outcome).summary).toBe('no whole reply came within 1500 ms');
  });

  test('the first-token limit does not apply to a request that is not streamed', async () => {
    completionOf(await ask(() => sleep(100, OK), { timeouts: { firstToken: 10, stall: 10 } }));
  });

  test('[DONE] ends a call whose connection stays open, and the connection is then closed', async () => {
    let closed;
    const script = (_: unknown, response: any) => {
      closed = once(response, 'close');
      response.write(delta({ content: 'a' }) + END);
    };
    completionOf(await ask(script, { request }));
    await closed;
  });
});

describe('the reply limit', () => {
  test.each([
    ['body', '{"a":"', 'x'.repeat(8192)],
    ['run of newlines', '', '\n'.repeat(8192)],
    ['line', 'data: ', 'x'.repeat(8192)],
    ['event', '', 'data: x\n'.repeat(1000)],
    ['run of comments', '', ': x\n\n'.repeat(1000)],
    ['stream', '', delta({ content: 'x'.repeat(1000) })],
    ['stream of reasoning', '', delta({ reasoning: 'x'.repeat(1000) })],
    ['stream of padded tokens', '', delta({ content: 'x', padding: 'x'.repeat(8192) })],
  ])('stops an endless %s', async (_name, start, piece) => {
    let written;
    const script = (_: unknown, response: any) => {
      response.write(start);
      written = flood(response, piece);
    };
    expect(faultOf(await ask(script, { request, replyBytes: 65_536 })).code).toBe('reply_too_large');
    expect(await written).toBeLessThan(16 << 20);
  });

  test('stops an endless gzip bomb while another call goes on', async () => {
    const member = gzipSync(Buffer.alloc(16 << 20, '['));
    const bomb = ask((_, response) => flood(response.writeHead(200, { 'content-encoding': 'gzip' }), member));
    completionOf(await ask(OK));
    expect(faultOf(await bomb).code).toBe('reply_too_large');
  });

  test("does not count an honest stream's framing", async () => {
    const sse = [delta({ content: 'word' }).repeat(5000), END];
    expect(completionOf(await ask({ sse }, { request, replyBytes: 32_768 })).choices[0]?.content).toHaveLength(20_000);
  });
});

test.each([
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['br', brotliCompressSync],
])('reads unasked %s, and refuses it when cut', async (encoding, compress) => {
  const content = Array.from({ length: 20_000 }, (_, at) => Math.sin(at)).join();
  const bytes = compress(JSON.stringify(whole({ content }).body));
  const send = (body: Buffer) =>
    ask((_, response) => response.writeHead(200, { 'content-encoding': encoding, connection: 'close' }).end(body));
  expect(completionOf(await send(bytes)).choices[0]?.content === content).toBe(true);
  expect(faultOf(await send(bytes.subarray(0, -20))).code).toBe('bad_response');
});

describe('cancellation', () => {
  test('closes the connection', async () => {
    const cancellation = new AbortController();
    let closed;
    const script = (_: unknown, response: any) => {
      closed = once(response, 'close');
      cancellation.abort();
    };
    expect((await ask(script, { signal: cancellation.signal })).kind).toBe('cancelled');
    expect(getEventListeners(cancellation.signal, 'abort')).toEqual([]);
    await closed;
  });

  test('before the call sends nothing', async () => {
    const cancellation = new AbortController();
    cancellation.abort();
    const before = upstream().calls();
    expect((await ask(OK, { signal: cancellation.signal })).kind).toBe('cancelled');
    await ask(OK);
    expect(upstream().calls()).toBe(before + 1);
  });
});

describe('a live stream', () => {
  async function relayed(script: any, more = {}) {
    let text = '';
    const relay = async (frames: string) => {
      await sleep(2);
      text += frames;
    };
    const outcome = await ask(script, { request, relay, ...more });
    return { outcome, text };
  }
  const usage = frame({ choices: [], usage: { prompt_tokens: 1, completion_tokens: 2 } });

  test.each([{}, { gzip: true }, { headers: { connection: 'close' } }])(
    'has every data frame, in order, with %j',
    async (play) => {
      const frames = [
        delta({ role: 'assistant' }),
        ...Array.from({ length: 2000 }, (_, at) => delta({ content: `${at}` })),
      ];
      frames.push(delta({}, 'stop'), usage);
      const { outcome, text } = await relayed({ sse: [': hi\n\n', ...frames, DONE], ...play });
      expect(text === frames.join('')).toBe(true);
      expect(completionOf(outcome)).toMatchObject({
        usage: { total_tokens: 3 },
        choices: [{ content: expect.stringMatching(/^\d{596}1999$/) }],
      });
    },
  );

  test('takes one write for the frames that came together', async () => {
    const script = (_: unknown, response: any) => {
      for (let at = 0; at < 100; at++) response.write(delta({ content: 'a' }));
      response.end(END);
    };
    let writes = 0;
    completionOf(await ask(script, { request, relay: async () => void writes++ }));
    expect(writes).toBeLessThan(10);
  });

  test('ends well when the provider marks the end of its body by closing the connection', async () => {
    const frames = delta({ content: 'a' }) + delta({}, 'stop');
    const { outcome, text } = await relayed((_: unknown, response: any) =>
      response.socket.end(`HTTP/1.1 200 OK\r\n\r\n${frames}`),
    );
    expect([outcome.kind, text]).toEqual(['reply', frames]);
  });

  test.each([
    ['no length', '', 'reply'],
    ['a length that it falls short of', 'content-length: 9999\r\nconnection: close\r\n', 'fault'],
  ])('with %s can close while the client is holding it up', async (_name, headers, kind) => {
    const script = async (_: unknown, { socket }: any) => {
      socket.write(`HTTP/1.1 200 OK\r\n${headers}\r\n${delta({ content: 'a' })}`);
      await sleep(30);
      socket.end(delta({ content: 'b' }, 'stop'));
    };
    expect((await ask(script, { request, relay: () => sleep(150) })).kind).toBe(kind);
  });

  test('shows nothing of a stream that fails before its first token', async () => {
    const { outcome, text } = await relayed({ sse: [delta({ role: 'assistant' }), frame({ error: { code: 503 } })] });
    expect([faultOf(outcome).code, text]).toEqual(['server_error', '']);
  });

  test('is made from a whole reply when the provider does not stream', async () => {
    const { text } = await relayed(OK);
    expect(text).toContain('"content":"ok"');
    expect(text).not.toContain('[DONE]');
  });

  test("keeps usage that only the model's params asked for from the client", async () => {
    const sse = [delta({ content: 'a' }, 'stop'), usage, DONE];
    const { outcome, text } = await relayed({ sse }, { params: { stream_options: { include_usage: true } } });
    expect([completionOf(outcome).usage?.total_tokens, text]).toEqual([3, sse[0]]);
  });

  test('holds the provider back for a slow client, which is no stall', async () => {
    const cancellation = new AbortController();
    let written;
    let relays = 0;
    const relay = () => {
      relays++;
      setTimeout(() => cancellation.abort(), 400);
      return new Promise<void>(() => {});
    };
    const script = (_: unknown, response: any) => {
      written = flood(response, delta({ content: 'x'.repeat(10_000) }));
    };
    const outcome = await ask(script, {
      request,
      relay,
      signal: cancellation.signal,
      replyBytes: 1 << 30,
      timeouts: { stall: 50 },
    });
    expect([outcome.kind, relays]).toEqual(['cancelled', 1]);
    expect(await written).toBeLessThan(32 << 20);
  });

  test('still finds a stall after the client has caught up', async () => {
    const script = (_: unknown, response: any) => response.write(delta({ content: 'a' }));
    expect(faultOf((await relayed(script, { timeouts: { stall: 50 } })).outcome).summary).toContain('stalled');
  });

  test('is cancelled when the relay fails', async () => {
    const relay = () => Promise.reject(new Error('The client has gone.'));
    expect((await ask({ sse: [delta({ content: 'a' }), END] }, { request, relay })).kind).toBe('cancelled');
  });
});
