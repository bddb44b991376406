import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { createRequire } from 'node:module';
import { type AddressInfo, createServer as createTcpServer } from 'node:net';
import { afterAll, afterEach, beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import type { Config } from '../../src/config/types.ts';
import { createCaller } from '../../src/upstream/call.ts';
import { createDispatcher } from '../../src/upstream/dispatcher.ts';
import { startUpstream, type Upstream } from '../support/upstream.ts';
import { chat, completionOf, faultOf, modelAt, SETTINGS, whole } from './rig.ts';

const OK = whole({ content: 'ok' });
let upstream: Upstream;
let proxyUrl: string;
let seen: string[];

const proxy = createServer((request, response) => {
  seen.push(`${request.method} ${request.url} ${request.headers['proxy-authorization']}`);
  const onward = forward(`${upstream.baseUrl}/chat/completions`, { method: 'POST' }, (answer) => answer.pipe(response));
  request.pipe(onward);
}).on('connect', (request, socket) => {
  seen.push(`CONNECT ${request.url}`);
  socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
});

beforeAll(async () => {
  upstream = await startUpstream({ m: OK });
  await new Promise<void>((listening) => proxy.listen(0, '127.0.0.1', listening));
  proxyUrl = `http://user:pass@127.0.0.1:${(proxy.address() as AddressInfo).port}`;
});
beforeEach(() => {
  seen = [];
});
afterEach(() => vi.unstubAllEnvs());
afterAll(async () => {
  proxy.close().closeAllConnections();
  await upstream.close();
});

async function callThrough(settings: Config['proxy'], baseUrl = upstream.baseUrl, prompt = 'Review this.') {
  const dispatcher = createDispatcher(settings);
  const outcome = await createCaller(dispatcher, SETTINGS)({ model: modelAt(baseUrl, 'm'), request: chat({}, prompt) });
  await dispatcher.destroy();
  return outcome;
}

test.each([10, 1_000_000])('a prompt of %i characters goes through the proxy, with its credentials', async (size) => {
  completionOf(await callThrough({ http: proxyUrl }, upstream.baseUrl, 'x'.repeat(size)));
  expect(seen).toEqual([`POST ${upstream.baseUrl}/chat/completions Basic ${btoa('user:pass')}`]);
});

test("HTTPS asks the proxy for a tunnel, and the proxy's refusal is a network fault", async () => {
  const fault = faultOf(await callThrough({ https: proxyUrl }, upstream.baseUrl.replace('http:', 'https:')));
  expect(seen).toEqual([`CONNECT ${new URL(upstream.baseUrl).host}`]);
  expect(fault.code).toBe('network');
});

test('a host on the no-proxy list is called directly', async () => {
  completionOf(await callThrough({ http: proxyUrl, none: 'localhost, 127.0.0.1' }));
  expect(seen).toEqual([]);
});

test('the environment is not read', async () => {
  vi.stubEnv('http_proxy', proxyUrl);
  completionOf(await callThrough({}));
  completionOf(await callThrough({ https: proxyUrl }));
  expect(seen).toEqual([]);
  vi.stubEnv('no_proxy', '*');
  completionOf(await callThrough({ http: proxyUrl }));
  expect(seen).toHaveLength(1);
});

test.each([
  [400, 10],
  [40, 100_000],
])('%i calls of %i characters do not queue behind one another', async (calls, size) => {
  let release: () => void;
  const allArrived = new Promise<void>((resolve) => {
    release = resolve;
  });
  let arrived = 0;
  upstream.answer('slow', () => {
    if (++arrived === calls) release();
    return allArrived.then(() => OK);
  });
  const dispatcher = createDispatcher({});
  const callModel = createCaller(dispatcher, SETTINGS);
  const call = { model: modelAt(upstream.baseUrl, 'slow'), request: chat({}, 'x'.repeat(size)) };
  const outcomes = await Promise.all(Array.from({ length: calls }, () => callModel(call)));
  await dispatcher.destroy();
  expect(outcomes.filter(({ kind }) => kind === 'reply')).toHaveLength(calls);
});

/** Takes connections and says nothing, so neither a TLS handshake nor a tunnel is ever made. */
async function startSilent() {
  const server = createTcpServer((socket) => socket.resume()).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return { server, host: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

test.each(['provider', 'proxy'])(
  'a %s that lets no connection be made is a fault before the attempt ends',
  async (who) => {
    const { server, host } = await startSilent();
    const closed = once(server, 'connection').then(([socket]) => once(socket, 'close'));
    const dispatcher = createDispatcher(who === 'proxy' ? { https: `http://${host}` } : {}, 500);
    const call = { model: modelAt(`https://${host}/v1`, 'm'), request: chat(), timeoutMs: 8000 };
    const fault = faultOf(await createCaller(dispatcher, SETTINGS)(call));
    expect(fault).toMatchObject({
      code: 'network',
      retryable: false,
      summary: expect.stringContaining('CONNECT_TIMEOUT'),
    });
    await dispatcher.destroy();
    await closed;
  },
);

test('a plain HTTP call through a proxy may take longer than the five minutes that undici allows', async () => {
  const clock = createRequire(import.meta.url)('undici/lib/util/timers.js');
  upstream.answer('patient', () => {
    clock.tick(1000);
    clock.tick(400_000);
    return OK;
  });
  const dispatcher = createDispatcher({ http: proxyUrl });
  onTestFinished(() => dispatcher.destroy());
  completionOf(
    await createCaller(dispatcher, SETTINGS)({ model: modelAt(upstream.baseUrl, 'patient'), request: chat() }),
  );
});
