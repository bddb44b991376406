import { describe, expect, test } from 'vitest';
import { competent, failing, offContract } from '../../src/demo/behaviours.ts';
import type { Behaviour } from '../../src/demo/provider.ts';
import { queueUsage } from '../../src/queue/reading.ts';
import { countClosed, expireClosed, keepWithin } from '../../src/queue/retention.ts';
import { attemptLists, requests, usage } from '../../src/queue/tables.ts';
import { WriteQueue } from '../../src/queue/write-queue.ts';
import { type Store, StoreUnavailable } from '../../src/store/store.ts';
import { eventually, startGateway, uniqueRequest } from '../support/gateway.ts';
import type { TestRedis } from '../support/redis.ts';
import { STORE_KINDS } from '../support/stores.ts';

const answer = { severity: 'high', path: 'src/users.js', reason: 'The id is joined into the query.' };
const large = (kb: number) => uniqueRequest(`file: src/users.js\n${'x'.repeat(kb * 1000)}`);
const closedBytes = (store: Store) => usage.get(store, 'closedBytes');

async function start(store: 'embedded' | 'redis', limits: object = {}) {
  const settings = { limits, canary: { extraRunsPerDay: 0 }, timeouts: { store: '100ms' } };
  const gateway = await startGateway({ a: competent }, { store, settings });
  gateway.provider.set('a', offContract);
  const hold = async (request: object) => {
    const { error } = (await gateway.chat(request)).body;
    expect(error.code).toBe('held_for_review');
    return error.queue_id as string;
  };
  return { ...gateway, hold, data: gateway.service.app.store };
}

/** Answers with 20 KB of prose, once this many calls are waiting. */
function together(count: number): Behaviour {
  const waiting: (() => void)[] = [];
  return () =>
    new Promise((resolve) => {
      if (waiting.push(() => resolve('no '.repeat(6667))) >= count) for (const go of waiting) go();
    });
}

describe.each(STORE_KINDS)('on the %s store', (kind) => {
  test('closed items make way within queueBytes, while open items and answers stay', async () => {
    const { hold, data, ...gateway } = await start(kind, { queueBytes: '500KB' });
    const [asked, waiting] = [large(100), large(100)];
    const [answered, open] = [await hold(asked), await hold(waiting)];
    await gateway.post(`/queue/${answered}/resolve`, { answer });
    const dismissed = [];
    while (dismissed.length < 10) {
      dismissed.push(await hold(large(100)));
      await gateway.post(`/queue/${dismissed.at(-1)}/dismiss`);
    }
    expect(await data.count(requests.name)).toBeLessThanOrEqual(5);
    expect((await gateway.get(`/queue/${dismissed[0]}`)).status).toBe(404);
    expect((await gateway.get(`/queue/${dismissed[9]}`)).status).toBe(200);
    expect((await gateway.get(`/queue/${answered}`)).body.request).toEqual(asked);

    await hold(large(350));
    expect((await gateway.chat(large(100))).body.error.code).toBe('queue_full');
    expect((await gateway.get(`/queue/${open}`)).body).toMatchObject({ status: 'open', request: waiting });
    expect((await gateway.get(`/queue/${answered}`)).body).toMatchObject({ trimmed: true, request: null, answer });
    expect(JSON.parse((await gateway.chat(asked)).body.choices[0].message.content)).toEqual(answer);

    await countClosed(data);
    await expireClosed(data, Date.now() + 31 * 86_400_000);
    expect([await closedBytes(data), await data.count(requests.name)]).toEqual([0, 2]);
    expect((await gateway.get(`/queue/${answered}`)).status).toBe(404);
  });

  test('100 identical requests with bad replies make one item, with few attempts and no retried writes', async () => {
    const { hold, data, provider, get } = await start(kind);
    provider.set('a', together(100));
    const { commit } = data;
    let conflicts = 0;
    data.commit = async (change) => {
      const made = await commit(change);
      if (!made && change.writes.some(({ table }) => table.startsWith('queue-'))) conflicts++;
      return made;
    };
    const request = uniqueRequest();
    const ids = new Set(await Promise.all(Array.from({ length: 100 }, () => hold(request))));
    const item = (await get(`/queue/${[...ids][0]}`)).body;
    expect([ids.size, item.count, item.attempts.length, conflicts]).toEqual([1, 100, 10, 0]);
    const stored = [request, await attemptLists.get(data, item.id)].map((part) => JSON.stringify(part));
    expect((await queueUsage(data)).bytes).toBe(Buffer.byteLength(stored.join('')));
  });
});

test('the attempts of repeats stay within queueBytes', async () => {
  const { hold, data, provider } = await start('embedded', { queueBytes: '70KB' });
  provider.set('a', together(12));
  const request = uniqueRequest();
  await Promise.all(Array.from({ length: 12 }, () => hold(request)));
  expect((await queueUsage(data)).bytes).toSatisfy((bytes: number) => bytes > 40_000 && bytes <= 70 * 1024);
});

test("a violation makes an outage's item final even when the queue has no room for the reply", async () => {
  const { hold, provider, get } = await start('embedded', { queueBytes: '10KB' });
  const request = uniqueRequest();
  provider.set('a', failing(401));
  const id = await hold(request);
  provider.set('a', together(1));
  await eventually(async () => {
    await hold(request);
    expect((await get(`/queue/${id}`)).body.reason).toBe('violation');
  });
  expect((await get(`/queue/${id}`)).body.attempts.at(-1)).not.toHaveProperty('reply');
});

test("a person's retries keep an item's first and latest attempts", async () => {
  const { hold, provider, post, get } = await start('embedded');
  let calls = 0;
  provider.set('a', () => `reply ${calls++}`);
  const id = await hold(uniqueRequest());
  while (calls < 23) await post(`/queue/${id}/retry`);
  const replies = (await get(`/queue/${id}`)).body.attempts.map(({ reply }) => reply);
  expect([replies.length, replies[0], replies.at(-1)]).toEqual([20, 'reply 0', 'reply 22']);
});

test('on a full Redis a person can dismiss, resolve and promote, and that makes room for new holds', async () => {
  const gateway = await start('redis');
  const redis = gateway.store as TestRedis;
  const ids = [];
  while (ids.length < 12) ids.push(await gateway.hold(large(400)));
  await gateway.post('/halt', { model: 'a', reason: 'test' });
  const used = Number(/used_memory:(\d+)/.exec(await redis.send('INFO', 'memory'))![1]);
  await redis.send('CONFIG', 'SET', 'maxmemory', used - 2_500_000);
  expect((await gateway.chat()).body.error.code).toBe('store_unavailable');

  expect((await gateway.post('/promote', { model: 'a', reason: 'test', force: true })).status).toBe(200);
  expect((await gateway.post(`/queue/${ids[0]}/resolve`, { answer })).status).toBe(200);
  for (const id of ids.slice(1, 11)) expect((await gateway.post(`/queue/${id}/dismiss`)).status).toBe(200);
  await gateway.hold(uniqueRequest());
  expect((await gateway.send('GET', `/queue/${ids[0]}`)).body.answer).toEqual(answer);
  expect((await gateway.get(`/queue/${ids[11]}`)).body.status).toBe('open');
});

test('items that an earlier release closed are counted once, and make way too', async () => {
  const { hold, data, post } = await start('embedded');
  await post(`/queue/${await hold(large(50))}/dismiss`);
  await post(`/queue/${await hold(large(50))}/resolve`, { answer });
  const counted = await closedBytes(data);
  const table = 'queue-reclaimable';
  const rows = [...(await data.scan(table, { limit: 9 })).map(({ id }) => ({ table, id })), usage.row('closedBytes')];
  await data.commit({ checks: [], writes: rows.map((row) => ({ kind: 'delete', ...row })) });
  await Promise.all([countClosed(data), countClosed(data)]);
  expect(await closedBytes(data)).toBe(counted);
  await keepWithin(data, 1000);
  expect([await closedBytes(data), await data.count(requests.name)]).toEqual([0, 0]);
});

test('writes start a few megabytes at a time, and those that wait fail with the store', async () => {
  const queue = new WriteQueue();
  const started: ((error: Error) => void)[] = [];
  const writes = Array.from({ length: 40 }, (_, index) =>
    queue.run(`${index % 20}`, 1024 * 1024, () => new Promise((_, reject) => started.push(reject))),
  );
  await eventually(() => expect(started).toHaveLength(4));
  for (const fail of started) fail(new StoreUnavailable('silent'));
  expect((await Promise.allSettled(writes)).filter(({ status }) => status === 'rejected')).toHaveLength(40);
  expect(started).toHaveLength(4);
  expect(await queue.run('7', 1e9, async () => 'written')).toBe('written');
});
