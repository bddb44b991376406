import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { type AddressInfo, connect, type Server } from 'node:net';
import { join } from 'node:path';
import { type Duplex, pipeline } from 'node:stream';
import { createServer as createTlsServer } from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { startSimulatedProvider } from '../../src/demo/provider.ts';
import { eventually, scratchFolder, uniqueRequest } from '../support/gateway.ts';
import { serveProcess } from '../support/process.ts';
import { needProgram } from '../support/programs.ts';
import { contentsOf } from './scripted.ts';

const HOST = '127.0.0.1';

async function portOf(server: Server) {
  await once(server.listen(0, HOST), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

const joinTo = (socket: Duplex, port: number) => pipeline(socket, connect(port, HOST), socket, () => {});

/** `canarygate serve` with HTTPS_PROXY set, before a provider that speaks only TLS. The proxy leads nowhere else. */
async function serveBehindProxy(env: Record<string, string>) {
  const cwd = scratchFolder();
  const request = `req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=provider -addext subjectAltName=IP:${HOST} -keyout key.pem -out cert.pem`;
  execFileSync(needProgram('openssl', { apt: 'openssl', brew: 'openssl' }), request.split(' '), { cwd, stdio: 'pipe' });
  const provider = await startSimulatedProvider({ a: competent }, { apiKey: 'provider-key' });
  onTestFinished(() => provider.close());
  const files = { key: readFileSync(join(cwd, 'key.pem')), cert: readFileSync(join(cwd, 'cert.pem')) };
  const port = await portOf(createTlsServer(files, (socket) => joinTo(socket, Number(new URL(provider.baseUrl).port))));

  const tunnels = new Set<string>();
  const closed = vi.fn();
  const proxy = createServer().on('connect', ({ url, headers }, socket) => {
    tunnels.add(`${url} ${headers['proxy-authorization']}`);
    socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
    joinTo(socket.on('close', closed), port);
  });
  const gateway = await serveProcess({
    cwd,
    env: {
      PORT: '0',
      CANARY_BASE_URL: `https://${HOST}:${port}/v1`,
      CANARY_MODELS: 'a',
      CANARY_API_KEY: 'provider-key',
      HTTPS_PROXY: `http://user:p%40ss@${HOST}:${await portOf(proxy)}`,
      NODE_EXTRA_CA_CERTS: join(cwd, 'cert.pem'),
      ...env,
    },
  });
  return { ...gateway, provider, closed, tunnels, tunnel: `${HOST}:${port} Basic ${btoa('user:p@ss')}` };
}

test.each([
  ['goes through HTTPS_PROXY', { NO_PROXY: 'other.invalid' }, true],
  ['in NO_PROXY is called directly', { NO_PROXY: `other.invalid, ${HOST}` }, false],
])('a TLS provider %s, by the canary and by live requests', async (_name, env, proxied) => {
  const gateway = await serveBehindProxy(env);
  await gateway.settled();
  for (const stream of [false, true]) {
    const [content] = contentsOf(await gateway.chat(uniqueRequest(undefined, { stream })));
    expect(JSON.parse(content!).severity).toBe('high');
  }
  expect([...gateway.tunnels]).toEqual(proxied ? [gateway.tunnel] : []);
});

test("a provider's certificate is checked inside the tunnel, so an untrusted one is never sent the key", async () => {
  const gateway = await serveBehindProxy({ NODE_EXTRA_CA_CERTS: '' });
  await eventually(() => expect(gateway.closed).toHaveBeenCalled());
  expect(gateway.provider.calls).toEqual([]);
});
