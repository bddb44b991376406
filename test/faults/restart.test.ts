import { describe, expect, test } from 'vitest';
import { offContract } from '../../src/demo/behaviours.ts';
import { eventually, uniqueRequest } from '../support/gateway.ts';
import { STORE_KINDS } from '../support/stores.ts';
import { dial, expectError, headOf, hugeReply, redisForTest, startRig, wholeRequest } from './rig.ts';

const notListening = (url: string) => eventually(() => expect(dial(url)).rejects.toThrow('ECONNREFUSED'));

describe.each(STORE_KINDS)('on the %s store', (kind) => {
  async function start() {
    const redis = kind === 'redis' ? await redisForTest() : undefined;
    return { redis, ...(await startRig(redis && { store: { redis: redis.url } })) };
  }

  test('every acknowledged halt and hold is there after kill -9 of the gateway and of its store', async () => {
    const gateway = await start();
    gateway.models.answer(offContract);
    const held: string[] = [];
    const client = async () => {
      for (;;) held.push((await gateway.chat()).body.error.queue_id);
    };
    const clients = Promise.allSettled(Array.from({ length: 8 }, client));
    await eventually(() => expect(held.length).toBeGreaterThan(40));
    expect((await gateway.post('/halt', { model: 'a', reason: 'A drill.' })).status).toBe(200);
    await gateway.replica.end('SIGKILL');
    await Promise.all([clients, gateway.redis?.restart()]);

    const restarted = await gateway.again();
    expect((await restarted.state()).models.a).toMatchObject({ halted: true, halt: { cause: 'manual' } });
    for (const id of held) expect((await restarted.get(`/queue/${id}`)).body).toMatchObject({ id, status: 'open' });
  });

  test('a shutdown lets model calls finish, and stores the hold of a client that hangs up meanwhile', async () => {
    const gateway = await start();
    const release = gateway.models.stall();
    const patient = gateway.chat();
    const impatient = await dial(gateway.url);
    await impatient.send(wholeRequest());
    await gateway.models.called(2);
    const exited = gateway.replica.end('SIGTERM');
    await notListening(gateway.url);
    impatient.socket.destroy();
    await eventually(() => expect(gateway.models.hangUps()).toBe(1));
    release();
    const { status, headers } = await patient;
    expect([status, await exited]).toEqual([200, 0]);

    const restarted = await gateway.again();
    expect((await restarted.get('/queue')).body.items).toMatchObject([{ reason: 'client_gone' }]);
    const recall = await restarted.get(`/models/${headers.get('x-canarygate-model')}/recall`);
    expect(recall.body.items).toMatchObject([{ requestId: headers.get('x-request-id') }]);
  });
});

test('a slow sender cannot hold up a shutdown', async () => {
  const gateway = await startRig({ timeouts: { client: '4s' } });
  const client = await dial(gateway.url);
  await client.send(`${headOf(100)}{`);
  await eventually(async () => expect(await gateway.replica.inFlight()).toBe(1));
  const exited = gateway.replica.end('SIGTERM');
  expectError(await client.response(), 408, 'client_too_slow');
  expect(await exited).toBe(0);
});

test('a shutdown does not cut short a reply that its client is still reading', async () => {
  const gateway = await startRig({ limits: { replyBytes: '32MB' } });
  gateway.models.answer(hugeReply);
  const client = await dial(gateway.url);
  await client.send(wholeRequest());
  await eventually(() => expect(client.socket.readableLength).toBeGreaterThan(0));
  const exited = gateway.replica.end('SIGTERM');
  await notListening(gateway.url);
  expect((await client.response()).status).toBe(200);
  expect(await exited).toBe(0);
});

test('a request is answered the same after a restart while its violation is open', async () => {
  const gateway = await startRig();
  gateway.models.answer(offContract);
  const request = uniqueRequest();
  const { queue_id } = (await gateway.chat(request)).body.error;
  await gateway.replica.end('SIGKILL');
  expect((await (await gateway.again()).chat(request)).body.error).toMatchObject({ queue_id });
  expect(gateway.models.liveCalls()).toBe(1);
});
