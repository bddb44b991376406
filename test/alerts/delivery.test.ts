import { pino } from 'pino';
import { describe, expect, test, vi } from 'vitest';
import type { Event } from '../../src/alerts/events.ts';
import { until } from '../support/redis.ts';
import { STORE_KINDS } from '../support/stores.ts';
import { halt, holds, setUp, startReceiver } from './receiver.ts';

const flush = { flush: true };
const HOUR = 3_600_000;
const models = (bodies: any[]) => bodies.map(({ data }) => data.model);

describe.each(STORE_KINDS)('%s', (kind) => {
  test("alerts arrive in order, under the same id, through a receiver's outage and a restart", async () => {
    const { sender, happen, clock } = await setUp(kind);
    const hook = await startReceiver('webhook');
    hook.answer = () => 503;
    await happen([halt('a'), halt('b')]);
    await sender(hook).tick(flush);
    expect(await sender(hook).backlog()).toBe(2);
    hook.answer = () => 200;
    clock.time += HOUR;
    await happen([halt('c')]);
    await sender(hook).tick(flush);
    expect(models(hook.accepted())).toEqual(['a', 'b', 'c']);
    expect(hook.seen[1]!.headers['webhook-id']).toBe(hook.seen[0]!.headers['webhook-id']);
    expect(await sender(hook).backlog()).toBe(0);
  });

  test('three replicas send each alert once', async () => {
    const { sender, happen } = await setUp(kind);
    const hook = await startReceiver('webhook');
    const names = Array.from({ length: 30 }, (_, index) => `m${index}`);
    await happen(names.map(halt));
    await Promise.all([0, 1, 2].map(() => sender(hook).tick(flush)));
    expect(models(hook.accepted())).toEqual(names);
  });

  test('a halt goes out ahead of 50,000 earlier holds, which are all counted', async () => {
    const { sender, happen, store } = await setUp(kind);
    const hook = await startReceiver('webhook');
    for (let burst = 0; burst < 10; burst++) await happen(holds(5000));
    await happen([halt('a')]);
    const replica = sender(hook);
    await replica.tick();
    await until('the halt arrives', () => hook.seen.length);
    expect(await store.count('events')).toBeGreaterThan(30_000);
    await replica.tick(flush);
    expect(hook.accepted()).toMatchObject([{ type: 'halt' }, { type: 'hold', data: { count: 50_000 } }]);
    expect(hook.seen[1]!.raw.length).toBeLessThan(20_000);
  });
});

test.each(['hold', 'resolved'])('the first %s goes soon, and later ones wait for the minute', async (type) => {
  const { sender, happen, clock } = await setUp();
  const hook = await startReceiver('webhook');
  const replica = sender(hook);
  const after = async (ms: number, count: number) => {
    await happen(holds(count).map((event) => ({ ...event, type, by: 'on-call' }) as Event));
    clock.time += ms;
    await replica.tick();
  };
  await after(0, 1);
  await after(2000, 2);
  await until('the first batch is sent', async () => (await replica.backlog()) === 0);
  await after(30_000, 4);
  await after(29_000, 5);
  expect(await replica.backlog()).toBe(1);
  await after(1000, 0);
  await until('the second batch is sent', async () => (await replica.backlog()) === 0);
  expect(hook.accepted()).toMatchObject([3, 9].map((count) => ({ type, data: { count } })));
});

test('a receiver that hangs delays no other, and its alert is taken over once the lease runs out', async () => {
  const { sender, happen, clock } = await setUp();
  const [hung, well] = [await startReceiver('webhook'), await startReceiver('webhook')];
  hung.answer = () => undefined;
  const replica = sender(hung, well);
  for (const [index, model] of ['a', 'b'].entries()) {
    await happen([halt(model)]);
    await until('it arrives', () => replica.tick().then(() => well.seen.length > index));
  }
  expect(hung.seen).toHaveLength(1);
  hung.answer = () => 200;
  await until('another replica sends them', async () => {
    clock.time += 9000;
    await sender(hung).tick(flush);
    return hung.accepted().length === 2;
  });
  expect(models(hung.accepted())).toEqual(['a', 'b']);
});

test.each([
  ['slack', 404, 1],
  ['pagerduty', 400, 1],
  ['webhook', 410, 1],
  ['webhook', 403, 10],
  ['webhook', 302, 10],
] as const)(
  'an alert that %s answers with %i is tried %i times, and blocks no later one',
  async (type, status, tries) => {
    const lines: string[] = [];
    const { sender, happen, clock } = await setUp('embedded', pino({}, { write: (line) => lines.push(line) }));
    const receiver = await startReceiver(type);
    receiver.answer = (body) => (JSON.stringify(body).includes('poison') ? status : 200);
    await happen([halt('poison'), halt('b')]);
    for (let minute = 0; minute < 12; minute++, clock.time += 60_000) await sender(receiver).tick(flush);
    expect(receiver.seen.map((seen) => seen.status)).toEqual([...Array(tries).fill(status), 200]);
    expect(lines.join()).toContain('Gave up on an alert');
    expect(lines.join()).not.toContain('secret');
  },
);

test('an alert that always gets a 500 is kept for three days', async () => {
  const { sender, happen, clock } = await setUp();
  const hook = await startReceiver('webhook');
  hook.answer = () => 500;
  await happen([halt('a')]);
  const backlogs = [];
  for (let day = 0; day < 5; day++, clock.time += 23 * HOUR) {
    await sender(hook).tick(flush);
    backlogs.push(await sender(hook).backlog());
  }
  expect(backlogs).toEqual([1, 1, 1, 1, 0]);
});

test("a 429's Retry-After binds every replica", async () => {
  const { sender, happen, clock } = await setUp();
  const slack = await startReceiver('slack');
  slack.answer = (_body, response) => response.setHeader('retry-after', '120') && 429;
  await happen([halt('a')]);
  const attempts = [];
  for (const wait of [0, 110_000, 10_000]) {
    clock.time += wait;
    await sender(slack).tick(flush);
    attempts.push(slack.seen.length);
  }
  expect(attempts).toEqual([1, 1, 2]);
});

test("a removed sink's outbox is capped, holds no secret, and goes after eight days", async () => {
  const { sender, happen, clock, store } = await setUp();
  const removed = await startReceiver('pagerduty');
  await sender(removed).tick();
  await happen(Array.from({ length: 1200 }, (_, index) => halt(`m${index}`)));
  clock.time += 2 * HOUR;
  await sender().tick(flush);
  expect(await store.count('alerts')).toBe(1000);
  expect(JSON.stringify(await store.scan('alert-outboxes', { limit: 9 }))).not.toContain('secret');
  await happen(holds(1));
  clock.time += 8 * 24 * HOUR;
  await sender().tick();
  expect(await Promise.all(['events', 'alerts', 'alert-outboxes'].map(store.count))).toEqual([0, 0, 0]);
});

test('replicas with no sinks, or with other sinks, take nothing from a sink that they lack', async () => {
  const { sender, happen, clock } = await setUp();
  const [one, other] = [await startReceiver('webhook'), await startReceiver('webhook')];
  await happen([halt('a')]);
  clock.time += HOUR / 2;
  await sender().tick(flush);
  await sender(one).tick(flush);
  await happen([halt('b')]);
  await sender(other).tick(flush);
  await sender(one).tick(flush);
  expect(models(one.accepted())).toEqual(['a', 'b']);
});

test('an alert is sent though the store loses the outboxes in the middle of a tick', async () => {
  const { sender, happen, store } = await setUp();
  const hook = await startReceiver('webhook');
  await happen([halt('a')]);
  vi.spyOn(store, 'count').mockImplementationOnce(async () => {
    const table = 'alert-outboxes';
    const rows = await store.scan(table, { limit: 10 });
    await store.commit({ checks: [], writes: rows.map(({ id }) => ({ kind: 'delete', table, id })) });
    return 1;
  });
  await sender(hook).tick(flush);
  expect(models(hook.accepted())).toEqual(['a']);
});

test('an idle tick is two reads and no write', async () => {
  const { sender, store } = await setUp();
  const replica = sender(await startReceiver('slack'), await startReceiver('webhook'));
  await replica.tick();
  const spies = (['get', 'scan', 'count', 'commit'] as const).map((method) => vi.spyOn(store, method));
  await replica.tick();
  expect(spies.map(({ mock }) => mock.calls.length)).toEqual([1, 0, 1, 0]);
});
