import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { offContract } from '../../src/demo/behaviours.ts';
import { eventually, scratchFolder } from '../support/gateway.ts';
import { startCluster, startSentinel } from '../support/redis.ts';
import { wireUp } from './deployment.ts';
import { expectError, redisForTest, startRig } from './rig.ts';
import { failOverAfter } from './sentinel.ts';

test('a request rides out a blip of the store', async () => {
  const redis = await redisForTest();
  const gateway = await startRig({ store: { redis: redis.url }, timeouts: { store: '40s' } });
  await redis.kill();
  const answer = gateway.chat();
  await eventually(async () => expect(await gateway.replica.inFlight()).toBe(1));
  expect(gateway.models.liveCalls()).toBe(0);
  await redis.restart();
  expect((await answer).status).toBe(200);
});

test.each(['SIGKILL', 'SIGSTOP'] as const)(
  'after %s of the store, requests get 503 with Retry-After, no reply is released and no tokens are spent',
  async (signal) => {
    const redis = await redisForTest();
    const gateway = await startRig({ store: { redis: redis.url }, timeouts: { store: '500ms' } });
    const release = gateway.models.stall();
    const underWay = gateway.chat();
    await gateway.models.called(1);
    redis.signal(signal);
    await eventually(async () =>
      expect(await gateway.send('GET', '/state')).toMatchObject({ status: 503, body: { status: 'down' } }),
    );
    release();
    for (const answer of await Promise.all([underWay, gateway.chat()])) {
      expectError(answer, 503, 'store_unavailable');
      expect(answer.headers.get('retry-after')).toBe('2');
    }
    expect(gateway.models.liveCalls()).toBe(1);
    await gateway.drained();

    await redis.restart();
    await eventually(async () => expect((await gateway.chat()).status).toBe(200));
  },
);

test('a Redis that is out of memory takes a halt, and a hold that it cannot take is not acknowledged', async () => {
  const redis = await redisForTest();
  const gateway = await startRig({ store: { redis: redis.url }, timeouts: { store: '500ms' } });
  await redis.send('CONFIG', 'SET', 'maxmemory', 1);
  expect((await gateway.post('/halt', { model: 'a', reason: 'A drill.' })).body.halted).toBe(true);
  expect((await gateway.chat()).headers.get('x-canarygate-model')).toBe('b');
  gateway.models.answer(offContract);
  const unqueued = await gateway.chat();
  expectError(unqueued, 503, 'store_unavailable');
  expect(unqueued.headers.get('x-should-retry')).toBe('false');
});

test('a primary whose replica falls silent is not trusted until Sentinel vouches for it', async () => {
  const redis = await startSentinel();
  onTestFinished(redis.stop);
  await failOverAfter(redis);
  const { toSentinel, close } = await wireUp(redis);
  onTestFinished(close);
  const gateway = await startRig({ store: { sentinel: { name: 'main', nodes: [`127.0.0.1:${toSentinel.port}`] } } });
  toSentinel.sever();
  expect((await gateway.chat()).status).toBe(200);
  redis.nodes[1]!.signal('SIGSTOP');
  await eventually(async () => expect((await gateway.state()).status).toBe('down'));
  toSentinel.mend();
  await eventually(async () => expect((await gateway.chat()).status).toBe(200));
});

/** Delivers, holds and halts through one replica, and reads the results through another. */
async function expectTwoReplicasToAgree(store: object) {
  const first = await startRig({ store });
  const second = await first.again();
  expect((await second.chat()).status).toBe(200);
  first.models.answer(offContract);
  const { queue_id: id } = (await first.chat()).body.error;
  expect((await second.get(`/queue/${id}`)).body).toMatchObject({ id, reason: 'violation' });
  for (const model of ['a', 'b']) await first.post('/halt', { model, reason: 'A drill.' });
  expect((await second.chat()).body.error.reason).toBe('no_eligible_model');
}

test('replicas share a Redis Cluster', async () => {
  const cluster = await startCluster();
  onTestFinished(cluster.stop);
  await expectTwoReplicasToAgree({ cluster: [`127.0.0.1:${cluster.nodes[0]!.port}`] });
});

test('replicas share a Redis over TLS, with a password, and keep to their prefix', async () => {
  const redis = await redisForTest({ tls: true, password: 'p@ss/word' });
  const ca = join(scratchFolder(), 'ca.pem');
  writeFileSync(ca, redis.config.tls!.ca as string);
  await expectTwoReplicasToAgree({ redis: redis.url, tls: { ca }, prefix: 'team-1' });
  const keys: string[] = await redis.send('KEYS', '*');
  expect(new Set(keys.map((key) => key.split('{')[0]))).toEqual(new Set(['team-1']));
});
