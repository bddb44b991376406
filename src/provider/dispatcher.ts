import { Agent, type Dispatcher, EnvHttpProxyAgent, Pool } from 'undici';
import type { Config } from '../config/types.ts';

/** Each call keeps its own deadlines, so undici's idle timers are off. */
const UNTIMED = { headersTimeout: 0, bodyTimeout: 0 };
/** A call cannot abort a connection that is still being made. This reaps one that hangs, long after the call gave up. */
const CONNECT = { timeout: 600_000 };

/** The connection pools for calls to providers. They have no cap: the gateway limits its requests in flight. */
export function createDispatcher(proxy: Config['proxy']): Dispatcher {
  if (!proxy.http && !proxy.https) return new Agent({ ...UNTIMED, connect: CONNECT });
  return new EnvHttpProxyAgent({
    ...UNTIMED,
    connect: CONNECT,
    proxyTls: CONNECT,
    clientFactory: (origin, options) => new Pool(origin, { ...options, headersTimeout: CONNECT.timeout }),
    // Plain HTTP goes to the proxy as it is, since most proxies tunnel only to port 443.
    proxyTunnel: false,
    // An empty string, unlike undefined, keeps undici from reading the environment.
    httpProxy: proxy.http ?? '',
    httpsProxy: proxy.https ?? '',
    noProxy: proxy.none ?? '',
  });
}
