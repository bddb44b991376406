import { isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { Redis, type RedisOptions } from 'ioredis';
import type { Address, RedisConfig } from '../../config/types.ts';
import { type Connection, scripts } from './scripts.ts';

/** How long a link may be silent before it counts as dead. */
export const SILENCE_MS = 2000;

/** Opens a connection to the node that takes our writes now. A connection is used until it breaks, and never revived. */
export type Dial = (silenceMs: number) => Promise<Connection>;

type Node = [host: string | null, port: number];
type SlotRange = [first: number, last: number, primary: Node, ...replicas: Node[]];

/** `key` is any key of ours: in a Cluster, they all live on one node. */
export function createDial(config: RedisConfig, key: string): Dial {
  const { topology } = config;
  switch (topology.kind) {
    case 'standalone':
      return (silenceMs) => connect(config, { ...direct(config, topology), socketTimeout: silenceMs });
    case 'sentinel': {
      // ioredis adds the Sentinels that it learns of to this list.
      const sentinels = topology.sentinels.map((address) => ({ ...address }));
      const tls = config.tls && { tls: config.tls, sentinelTLS: config.tls, enableTLSForSentinelMode: true };
      return (silenceMs) =>
        connect(config, {
          ...tls,
          name: topology.name,
          sentinels,
          sentinelPassword: topology.sentinelPassword,
          sentinelCommandTimeout: SILENCE_MS / 2,
          sentinelRetryStrategy: () => null,
          sentinelReconnectStrategy: () => 1000,
          failoverDetector: true,
          socketTimeout: silenceMs,
        });
    }
    case 'cluster': {
      // ioredis's Cluster client is for keys on many nodes. It resends commands, and sends WAIT to any node.
      let learned: Address[] = [];
      return async (silenceMs) => {
        const known = new Map([...topology.nodes, ...learned].map((node) => [`${node.host}:${node.port}`, node]));
        const { owner, nodes } = await Promise.any([...known.values()].map((node) => askCluster(config, node, key)));
        learned = nodes;
        return connect(config, { ...direct(config, owner), socketTimeout: silenceMs });
      };
    }
  }
}

async function askCluster(
  config: RedisConfig,
  at: Address,
  key: string,
): Promise<{ owner: Address; nodes: Address[] }> {
  const node = await connect(config, { ...direct(config, at), socketTimeout: SILENCE_MS });
  try {
    const [slot, slots] = await Promise.all([node.cluster('KEYSLOT', key), node.cluster('SLOTS')]);
    const ranges = slots as unknown as SlotRange[];
    // A node that does not know its own address leaves it blank.
    const address = ([host, port]: Node): Address => ({ host: host || at.host, port });
    const ours = ranges.find(([first, last]) => first <= slot && slot <= last);
    if (!ours) throw new Error(`no node serves slot ${slot}`);
    return { owner: address(ours[2]), nodes: ranges.flatMap(([, , ...nodes]) => nodes.map(address)) };
  } finally {
    node.disconnect();
  }
}

function direct(
  { tls }: RedisConfig,
  { host, port }: Address,
): { host: string; port: number; tls?: ConnectionOptions } {
  // Hosted Redis is often routed by the TLS server name, which Node does not send unless told.
  return { host, port, tls: tls && { ...tls, servername: isIP(host) ? undefined : host } };
}

async function connect({ db, username, password }: RedisConfig, options: RedisOptions): Promise<Connection> {
  const redis = new Redis({
    ...options,
    db,
    username,
    password,
    scripts,
    protocol: 2,
    lazyConnect: true,
    connectTimeout: SILENCE_MS,
    disconnectTimeout: 0,
    // A write that is queued or resent could land twice, or long after its caller gave up.
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    retryStrategy: null,
    enableReadyCheck: false,
    maintNotifications: 'disabled',
  });
  // The cause comes as an event: connect() says only that the connection closed, and resolves even if SELECT failed.
  const failed = new Promise<never>((_resolve, reject) => redis.on('error', reject));
  try {
    await Promise.race([failed, redis.connect()]);
    return redis as unknown as Connection;
  } catch (error) {
    redis.disconnect();
    throw error;
  }
}
