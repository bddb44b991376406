import { BlockList, isIP } from 'node:net';
import type { ConfigPath } from './config-path.ts';
import { ConfigError } from './error.ts';
import type { Config } from './types.ts';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}

/** Takes a name or an address, with no port. No name but `localhost` counts, since DNS can point any other elsewhere. */
export function isLoopback(host: string): boolean {
  const bare = withoutBrackets(host).toLowerCase();
  if (bare === 'localhost' || bare === '127.0.0.1') return true;
  const family = isIP(bare);
  return family !== 0 && LOOPBACK.check(bare, family === 6 ? 'ipv6' : 'ipv4');
}

/** Refuses to let the network spend the providers' keys. */
export function checkExposure({ listen, auth }: Config): void {
  if (isLoopback(listen.host) || Object.keys(auth.clients).length > 0) return;
  throw new ConfigError(
    `Refusing to listen on ${listen.host} with no client keys: anyone who can reach it could use your providers. ` +
      'Set GATEWAY_API_KEY or auth.clients, or set HOST or listen.host to 127.0.0.1.',
  );
}

export function hostOf(text: string, place: ConfigPath): string {
  const host = withoutBrackets(text);
  if (!isIP(host) && !/^\w[\w.-]*$/.test(host)) place.expected('an address or host name, with no scheme or port', text);
  return host;
}

export function checkToken(token: string, place: ConfigPath): void {
  if (/^bearer\s/i.test(token)) place.addIssue('expected the token alone, without "Bearer"');
  else if (!/^[!-~]+$/.test(token)) place.addIssue('expected a token of printable ASCII characters, with no spaces');
}
