import { resolve } from 'node:path';
import { createSecureContext } from 'node:tls';
import { withoutBrackets } from './access.ts';
import type { ConfigPath } from './config-path.ts';
import { readText } from './files.ts';
import type { Settings } from './schema.ts';
import type { Address, RedisConfig, StoreConfig } from './types.ts';

type StoreSettings = Settings['store'];
type Connection = Pick<RedisConfig, 'topology'> & Partial<RedisConfig>;

export const STATE_FOLDER = '.canarygate';
const REDIS_PORT = 6379;
const SENTINEL_PORT = 26_379;

export function storeOf(settings: StoreSettings, folder: string, place: ConfigPath): StoreConfig {
  const [kind = 'dir', second] = (['dir', 'redis', 'sentinel', 'cluster'] as const).filter((key) => key in settings);
  if (second) place.at(second).addIssue(`${kind} is given too; expected only one of dir, redis, sentinel and cluster`);
  if (kind !== 'dir') return redisOf(settings, folder, place);
  for (const key of Object.keys(settings).filter((name) => name !== 'dir')) {
    place.at(key).addIssue('this is for Redis; give redis, sentinel or cluster with it, or set REDIS_URL');
  }
  return { kind: 'embedded', dir: resolve(folder, settings.dir ?? STATE_FOLDER) };
}

function redisOf(settings: StoreSettings, folder: string, place: ConfigPath): RedisConfig {
  const config: RedisConfig = {
    kind: 'redis',
    prefix: settings.prefix ?? 'canarygate',
    db: 0,
    ...connectionOf(settings, place),
  };
  if (!/^[\w.:-]{1,64}$/.test(config.prefix))
    place.at('prefix').addIssue('expected up to 64 letters, digits, "_", "-", "." and ":"');
  if (settings.username) config.username = settings.username;
  if (settings.password) config.password = settings.password;
  if (settings.db !== undefined) config.db = settings.db;
  if (config.topology.kind === 'cluster' && config.db !== 0)
    place.at('db').addIssue('a Redis Cluster has only database 0');

  if (settings.tls === false && config.tls) place.at('tls').addIssue('false, but the URL starts with rediss://');
  if (settings.tls) config.tls = settings.tls === true ? {} : tlsOf(settings.tls, folder, place.at('tls'));
  return config;
}

function connectionOf({ redis = '', sentinel, cluster }: StoreSettings, place: ConfigPath): Connection {
  if (cluster) return { topology: { kind: 'cluster', nodes: addressesOf(cluster, REDIS_PORT, place.at('cluster')) } };
  if (!sentinel) return fromUrl(redis, place.at('redis'));
  const sentinels = addressesOf(sentinel.nodes, SENTINEL_PORT, place.at('sentinel', 'nodes'));
  const password = sentinel.password ? { sentinelPassword: sentinel.password } : {};
  return { topology: { kind: 'sentinel', name: sentinel.name, sentinels, ...password } };
}

function addressOf(url: URL | null, port: number): Address {
  return { host: withoutBrackets(url?.hostname ?? ''), port: Number(url?.port || port) };
}

function addressesOf(nodes: string[], port: number, place: ConfigPath): Address[] {
  return nodes.map((node, index) => {
    const url = /[/@?#\s]/.test(node) ? null : URL.parse(`redis://${node}`);
    if (!url?.hostname) place.at(index).addIssue(`expected host:port, such as redis-1:${port}`);
    return addressOf(url, port);
  });
}

function fromUrl(text: string, place: ConfigPath): Connection {
  const url = /^rediss?:\/\//i.test(text) ? URL.parse(text) : null;
  const connection: Connection = { topology: { kind: 'standalone', ...addressOf(url, REDIS_PORT) } };
  const refuse = (): undefined =>
    place.addIssue(
      'expected redis://[user:password@]host[:port][/db], or rediss:// for TLS, with no query; percent-encode any / ? # % in the password',
    );
  if (!url?.hostname || url.search || url.hash || !/^(\/\d{0,9})?$/.test(url.pathname)) return refuse() ?? connection;
  try {
    if (url.username) connection.username = decodeURIComponent(url.username);
    if (url.password) connection.password = decodeURIComponent(url.password);
  } catch {
    refuse();
  }
  return { ...connection, db: Number(url.pathname.slice(1)), ...(url.protocol === 'rediss:' && { tls: {} }) };
}

function tlsOf(files: Record<string, string>, folder: string, place: ConfigPath): RedisConfig['tls'] {
  const before = place.mistakeCount;
  const tls = Object.fromEntries(
    Object.entries(files).map(([key, file]) => {
      const pem = readText(resolve(folder, file), place.at(key));
      if (pem?.includes('-----BEGIN ') === false) place.at(key).addIssue('expected a PEM file');
      return [key, pem];
    }),
  );
  if ('cert' in files !== 'key' in files) place.addIssue('expected cert and key together');
  try {
    if (place.mistakeCount === before) createSecureContext(tls);
  } catch (error) {
    place.addIssue(`the certificate and key cannot be used: ${(error as Error).message}`);
  }
  return tls;
}
