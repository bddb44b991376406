import { ReplyError } from 'ioredis';
import { causeOf } from './describe.ts';
import type { Connection } from './scripts.ts';

/** Other errors, such as that of a full or a loading Redis, pass with time. */
const FORBIDDEN = /^NOPERM|unknown command|not (allowed|supported|available)|unsupported|disabled/i;

/** Every command that the store and its scripts send, each in a form that changes nothing. `key` is never stored. */
function trials(key: string): [command: string, ...args: (string | number)[]][] {
  return [
    ['INFO', 'replication'],
    ['WAIT', 0, 1],
    ['PING'],
    ['EVAL', 'return 1', 1, key],
    ['EVALSHA', '0'.repeat(40), 1, key],
    ['GET', key],
    ['MGET', key],
    ['SET', key, '', 'XX'],
    ['DEL', key],
    ['ZADD', key, 'XX', 0, ''],
    ['ZREM', key, ''],
    ['ZCARD', key],
    ['ZRANGEBYLEX', key, '-', '+'],
    ['ZREVRANGEBYLEX', key, '+', '-'],
  ];
}

/** Rejects, naming them all, if Redis lacks or forbids commands. Some would otherwise first fail at a halt. */
export async function requireCommands(redis: Connection, root: string): Promise<void> {
  const refusals = await Promise.all(
    trials(`${root}:trial`).map(([command, ...args]) =>
      redis.call(command, ...args).then(
        () => [],
        (error: unknown) => {
          if (!(error instanceof ReplyError)) throw error;
          const cause = causeOf(error);
          return FORBIDDEN.test(cause) ? [{ command, cause }] : [];
        },
      ),
    ),
  );
  const refused = refusals.flat();
  if (!refused[0]) return;
  const commands = refused.map(({ command }) => command).join(', ');
  throw new Error(
    `it refuses ${commands}, which canarygate needs (${refused[0].cause}). Allow each for this user, on keys that start with ${root}, as docs/stores.md shows`,
  );
}
