import { randomUUID } from 'node:crypto';
import type { TestRedis } from '../support/redis.ts';
import { waitUntil } from './admin.ts';
import type { Deployment } from './deployment.ts';
import { startWire, type Wire } from './wire.ts';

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

/** Has the standby follow over a wire, and gives the wire. */
export async function wireReplication(redis: Pair): Promise<Wire> {
  const { primary, standby } = await rolesOf(redis);
  const wire = await startWire(primary.port);
  // Sentinel would otherwise point the standby back at the primary's own port.
  await redis.sentinel.send('SENTINEL', 'SET', 'main', 'failover-timeout', 60_000);
  await standby.send('REPLICAOF', '127.0.0.1', wire.port);
  await inSync(redis);
  return wire;
}

/** Kills the primary, and waits until Sentinel has promoted the standby. */
export async function crash(redis: Pair, primary: TestRedis): Promise<void> {
  await primary.kill();
  await redis.sentinel.send('SENTINEL', 'SET', 'main', 'failover-timeout', 3000);
  await failOverAfter(redis, 1000);
  await waitUntil('Sentinel promotes the standby', async () => (await redis.primary()) !== primary);
  await failOverAfter(redis);
}

/** Makes the old primary follow the new one, sooner than Sentinel would. */
export async function rejoin(redis: Pair): Promise<void> {
  const { primary, standby } = await rolesOf(redis);
  await standby.send('CONFIG', 'SET', 'masterauth', '');
  await standby.send('REPLICAOF', '127.0.0.1', primary.port);
  await inSync(redis);
}
