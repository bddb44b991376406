import { randomUUID } from 'node:crypto';
import type { TestRedis } from '../support/redis.ts';
import { waitUntil } from './admin.ts';
import type { Deployment } from './deployment.ts';

type Pair = Deployment['redis'];

export async function rolesOf(redis: Pair): Promise<{ primary: TestRedis; standby: TestRedis }> {
  const primary = await redis.primary();
  return { primary, standby: redis.nodes.find((node) => node !== primary)! };
}

/** Between scenes Sentinel is patient, so that a busy machine causes no failover that the history does not know of. */
export function failOverAfter(redis: Pair, ms = 60_000): Promise<unknown> {
  return redis.sentinel.send('SENTINEL', 'SET', 'main', 'down-after-milliseconds', ms);
}

/** Settles when the standby has everything that was written before the call. */
export async function inSync(redis: Pair): Promise<void> {
  const { primary, standby } = await rolesOf(redis);
  const mark = randomUUID();
  await waitUntil('the primary takes a write', () => primary.send('SET', 'mark', mark));
  await waitUntil('the standby has it', async () => (await standby.send('GET', 'mark')) === mark);
}

/** Leaves the standby running, but unable to follow. */
export async function breakReplication(redis: Pair): Promise<void> {
  const { primary, standby } = await rolesOf(redis);
  await standby.send('CONFIG', 'SET', 'masterauth', 'wrong');
  await primary.send('CLIENT', 'KILL', 'TYPE', 'replica');
}

/** Makes the old primary follow the new one, sooner than Sentinel would. */
export async function rejoin(redis: Pair): Promise<void> {
  const { primary, standby } = await rolesOf(redis);
  await standby.send('CONFIG', 'SET', 'masterauth', '');
  await standby.send('REPLICAOF', '127.0.0.1', primary.port);
  await inSync(redis);
}
