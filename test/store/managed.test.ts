import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { competent, offContract } from '../../src/demo/behaviours.ts';
import { openStore } from '../../src/store/open.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { redisForTest } from '../faults/rig.ts';
import { eventually, startGateway } from '../support/gateway.ts';
import { type TestRedis, until } from '../support/redis.ts';

/** The rules of the user in the docs. */
const RULES = /^ACL SETUSER canarygate on >PASSWORD (.*)$/m
  .exec(readFileSync('docs/stores.md', 'utf8'))![1]!
  .split(' ');
const USER = { username: 'canarygate', password: 'secret' };
const allow = (redis: TestRedis, rules: string[]) =>
  redis.send('ACL', 'SETUSER', USER.username, 'reset', 'on', `>${USER.password}`, ...rules);

async function calls(redis: TestRedis, command: string) {
  const stats = await redis.send('INFO', 'commandstats');
  return Number(new RegExp(`cmdstat_${command}:calls=(\\d+)`).exec(stats)?.[1] ?? 0);
}

async function replicaOf(primary: TestRedis) {
  await redisForTest({ settings: { replicaof: `127.0.0.1 ${primary.port}` } });
  await until('it is attached', async () => (await primary.send('INFO', 'replication')).includes('state=online'));
}

test('the user in the docs can run a whole gateway on a Redis with a replica', async () => {
  const first = await startGateway({ a: competent }, { store: 'redis', settle: false });
  await first.close();
  const redis = first.store as TestRedis;
  await replicaOf(redis);
  await allow(redis, RULES);
  Object.assign(redis.config, USER);
  const gateway = await first.replica();
  await gateway.settled();
  expect((await gateway.chat()).status).toBe(200);
  first.provider.set('a', offContract);
  const id = (await gateway.chat()).body.error.queue_id;
  expect((await gateway.post(`/queue/${id}/dismiss`)).status).toBe(200);
  expect((await gateway.get('/queue?status=dismissed')).body.total).toBe(1);
  expect((await gateway.post('/halt', { model: 'a', reason: 'test' })).status).toBe(200);
  expect((await gateway.post('/promote', { model: 'a', reason: 'test', force: true })).status).toBe(200);
  await gateway.close();
  const denied = (await redis.send('ACL', 'LOG')).map((entry: string[]) => entry[entry.indexOf('object') + 1]);
  expect(denied.filter((command: string) => !/^(config|client)/.test(command))).toEqual([]);
});

test('without any one of its rules, the start fails and names what is missing', async () => {
  const redis = await redisForTest();
  for (const rule of RULES) {
    await allow(
      redis,
      RULES.filter((other) => other !== rule),
    );
    const message = rule.startsWith('+') ? `refuses ${rule.slice(1).toUpperCase()}, which` : 'on keys that start with';
    await expect(openStore({ ...redis.config, ...USER }, silentLog), rule).rejects.toThrow(message);
  }
});

test('so it does where the command is switched off', async () => {
  const redis = await redisForTest({ settings: { 'rename-command': 'WAIT ""' } });
  await expect(openStore(redis.config, silentLog)).rejects.toThrow(/refuses WAIT, which.*unknown command/);
});

test('a hold waits for a Redis replica', async () => {
  const first = await startGateway({ a: competent }, { store: 'redis' });
  await first.close();
  const redis = first.store as TestRedis;
  await replicaOf(redis);
  const gateway = await first.replica({ canary: { extraRunsPerDay: 0 } });
  first.provider.set('a', offContract);
  const before = await calls(redis, 'wait');
  expect((await gateway.chat()).body.error.code).toBe('held_for_review');
  expect(await calls(redis, 'wait')).toBe(before + 1);
});

test('an idle replica sends few commands, and still restores a lost halt by itself', async () => {
  const gateway = await startGateway({ a: competent, b: competent }, { store: 'redis' });
  const redis = gateway.store as TestRedis;
  await gateway.post('/halt', { model: 'a', reason: 'test' });
  await eventually(async () => {
    await redis.send('CONFIG', 'RESETSTAT');
    const began = performance.now();
    await sleep(2000);
    const sent = Number(/total_commands_processed:(\d+)/.exec(await redis.send('INFO', 'stats'))![1]);
    expect((sent * 1000) / (performance.now() - began)).toBeLessThan(9);
  });
  await redis.send('FLUSHALL');
  await eventually(async () => expect(await redis.send('KEYS', '*:halts:*')).not.toEqual([]));
});
