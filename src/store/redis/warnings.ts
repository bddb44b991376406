import { ReplyError } from 'ioredis';
import type { Connection } from './scripts.ts';

/** A setting's value; undefined where CONFIG is switched off, as it is on most hosted Redis. */
async function setting(redis: Connection, name: string): Promise<string | undefined> {
  try {
    return ((await redis.config('GET', name)) as string[])[1];
  } catch (error) {
    if (error instanceof ReplyError) return undefined;
    throw error;
  }
}

/** Only what Redis shows to be wrong: a setting that it keeps to itself gives no warning. */
export async function redisWarnings(redis: Connection): Promise<string[]> {
  const [info, save, fsync] = await Promise.all([redis.info(), setting(redis, 'save'), setting(redis, 'appendfsync')]);
  const field = (name: string): string | undefined => new RegExp(`^${name}:(\\S+)`, 'm').exec(info)?.[1];
  const warnings: string[] = [];

  if (field('run_id') === undefined || field('role') === undefined) {
    warnings.push(
      "Redis's INFO has no run_id or no role, so a failover can go unnoticed and lose a halt. Use a Redis that reports both.",
    );
  }
  // The volatile policies evict only keys with an expiry, and ours have none.
  const policy = field('maxmemory_policy');
  if (policy?.startsWith('allkeys') && field('maxmemory') !== '0') {
    warnings.push(
      `Redis evicts keys when it is full (${policy}), so it can forget halts and holds. Set maxmemory-policy to noeviction.`,
    );
  }
  if (field('aof_enabled') === '0') {
    const risk =
      save === ''
        ? 'Redis keeps nothing on disk, so a restart loses every halt and hold.'
        : 'Redis has no append-only file, so a crash loses the halts and holds since its last snapshot, if it takes any.';
    warnings.push(`${risk} Set appendonly to yes and appendfsync to always.`);
  } else if (fsync !== undefined && fsync !== 'always') {
    warnings.push(
      `Redis does not fsync each write (appendfsync ${fsync}), so a power cut can lose the latest halts and holds. Set appendfsync to always.`,
    );
  }
  return warnings;
}
