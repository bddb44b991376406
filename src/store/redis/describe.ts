import type { Address, RedisConfig } from '../../config/types.ts';

const address = ({ host, port }: Address): string => (host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`);

function place({ topology }: RedisConfig): string {
  switch (topology.kind) {
    case 'standalone':
      return `Redis at ${address(topology)}`;
    case 'sentinel':
      return `Redis "${topology.name}" through Sentinel at ${topology.sentinels.map(address).join(', ')}`;
    case 'cluster':
      return `Redis Cluster at ${topology.nodes.map(address).join(', ')}`;
  }
}

export function describeRedis(config: RedisConfig): string {
  const details = [config.tls && 'TLS', config.db && `db ${config.db}`, config.prefix && `prefix "${config.prefix}"`];
  const shown = details.filter(Boolean).join(', ');
  return shown ? `${place(config)} (${shown})` : place(config);
}

/** The cause of a failure in words. The error itself is never passed on, since it carries the command's arguments. */
export function causeOf(error: unknown): string {
  if (error instanceof AggregateError) return [...new Set(error.errors.map(causeOf))].join('; ');
  const message = error instanceof Error ? error.message : String(error);
  // ioredis calls the Sentinels unreachable even when they answered with an error.
  const sentinels = /^All sentinels are unreachable.*Last error: (.*)/s.exec(message);
  if (sentinels) return `no Sentinel named a primary (${causeOf(sentinels[1])})`;
  // Redis quotes the arguments of a command that it does not know.
  return message.replace(/(, with args beginning| script: [0-9a-f]{40}).*/s, '').replace(/[.\s]$/, '');
}
