import { createServer, request as forward } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import type { Config } from '../../src/config/types.ts';
import { createCaller } from '../../src/provider/call.ts';
import { createDispatcher } from '../../src/provider/dispatcher.ts';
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
