import { Agent, buildConnector, type Dispatcher, EnvHttpProxyAgent, Pool } from 'undici';
import type { Config } from '../config/types.ts';
import { withConnectTimeout } from './connect.ts';

/** Long enough for three lost SYNs, or a DNS server that does not answer. */
const SILENCE_MS = 10_000;
/** A call cannot abort a connection that is still being made. This reaps one that hangs, long after the call gave up. */
const CONNECT = { timeout: 600_000 };

/** The connection pools for calls to providers. They have no cap: the gateway limits its requests in flight. */
export function createDispatcher(proxy: Config['proxy'], silenceMs = SILENCE_MS): Dispatcher {
  const pool = (origin: string | URL, options: Pool.Options, headersTimeout: number): Pool =>
    new Pool(origin, {
      ...options,
      headersTimeout,
      bodyTimeout: 0,
      connect: withConnectTimeout(options.connect as buildConnector.connector, silenceMs),
    });
  // Each call keeps its own deadlines, so undici's idle timers are off. Only a factory reaches a plain HTTP proxy's pool.
  const options: Agent.Options = {
    connect: buildConnector(CONNECT),
    factory: (origin, given) => pool(origin, given, 0),
  };
  if (!proxy.http && !proxy.https) return new Agent(options);
  return new EnvHttpProxyAgent({
    ...options,
    proxyTls: CONNECT,
    requestTls: CONNECT,
    clientFactory: (origin, given) => pool(origin, given, CONNECT.timeout),
    // Plain HTTP goes to the proxy as it is, since most proxies tunnel only to port 443.
    proxyTunnel: false,
    // An empty string, unlike undefined, keeps undici from reading the environment.
    httpProxy: proxy.http ?? '',
    httpsProxy: proxy.https ?? '',
    noProxy: proxy.none ?? '',
  });
}
