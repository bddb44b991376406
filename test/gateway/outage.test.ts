import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { expect, test } from 'vitest';
import { type Behaviour, competent, failing, slow } from '../../src/demo/behaviours.ts';
import { eventually, startGateway, uniqueRequest } from '../support/gateway.ts';

const patient = (more = {}) => ({ settings: { timeouts: { outage: '75s' }, ...more } });
const limited =
  (seconds: number): Behaviour =>
  () => ({ kind: 'error', status: 429, headers: { 'retry-after': `${seconds}` } });

/** Fails for `ms` from its 50th call on, and counts the calls that it fails. */
function blip(ms: number, fault: Behaviour) {
  const seen = { calls: 0, failed: 0, until: 0 };
  const behaviour: Behaviour = (call) => {
    if (++seen.calls === 50) seen.until = Date.now() + ms;
    if (Date.now() >= seen.until) return competent(call);
    seen.failed++;
    return fault(call);
  };
  return { seen, behaviour };
}

async function openCircuit(gateway, model = 'a') {
  gateway.provider.set(model, failing(503));
  const waiting = Promise.all(Array.from({ length: 5 }, () => gateway.chat()));
  await eventually(async () => expect((await gateway.state()).models[model].circuit).toBe('open'));
  return { waiting };
}

test.each([
  ['a second of 429', ['a'], 1000, limited(1)],
  ['300 ms of 503 on two models', ['a', 'b'], 300, failing(503)],
  ['300 ms of 504', ['a'], 300, failing(504)],
  ['300 ms of resets', ['a'], 300, () => ({ kind: 'reset' })],
  ['300 ms of cut replies', ['a'], 300, () => ({ kind: 'text', text: '{"severity":"high"}', cut: true })],
])('a batch goes through %s with nothing held', async (_, models, ms, fault) => {
  const gateway = await startGateway(Object.fromEntries(models.map((name) => [name, competent])), patient());
  const { seen, behaviour } = blip(ms, fault as Behaviour);
  for (const name of models) gateway.provider.set(name, behaviour);
  const statuses = await pLimit(8).map(Array.from({ length: 150 }), async () => (await gateway.chat()).status);
  expect(new Set(statuses)).toEqual(new Set([200]));
  expect(seen.failed).toBeGreaterThan(0);
  expect(seen.failed).toBeLessThan(40);
});

test('a lasting outage ends in a hold, and the next request does not wait it out again', async () => {
  const gateway = await startGateway({ a: competent }, patient());
  const { waiting } = await openCircuit(gateway);
  for (let step = 0; step < 4; step++) {
    const calls = gateway.liveCalls().length;
    gateway.advance(18_000);
    await eventually(() => expect(gateway.liveCalls().length).toBeGreaterThan(calls));
    expect((await gateway.state()).queue.open).toBe(0);
  }
  gateway.advance(5000);
  expect((await waiting).map(({ body }) => body.error.reason)).toEqual(Array(5).fill('unreachable'));
  // With a wait of 75 s, this would outlast the test.
  expect((await gateway.chat()).body.error.code).toBe('held_for_review');
});

test('a Retry-After of a minute is waited out, and one of ten minutes is not', async () => {
  const gateway = await startGateway({ a: competent }, patient());
  gateway.provider.set('a', limited(60));
  const waiting = gateway.chat();
  await eventually(async () => expect((await gateway.state()).models.a.circuit).toBe('open'));
  gateway.provider.set('a', competent);
  gateway.advance(60_000);
  expect((await waiting).status).toBe(200);
  gateway.provider.set('a', limited(600));
  expect((await gateway.chat()).body.error.reason).toBe('unreachable');
  expect(gateway.liveCalls()).toHaveLength(3);
});

test('a bad key is not waited for', async () => {
  const gateway = await startGateway({ a: competent }, patient());
  gateway.provider.set('a', failing(401));
  for (let sent = 0; sent < 8; sent++) expect((await gateway.chat()).status).toBe(503);
  expect(gateway.liveCalls()).toHaveLength(5);
});

test('the requests that wait for a slow model do not wait for its trial to be answered', async () => {
  const gateway = await startGateway({ a: competent }, patient());
  const { waiting } = await openCircuit(gateway);
  let calls = 0;
  gateway.provider.set('a', async (call) => {
    calls++;
    while (calls < 5) await sleep(10, undefined, { signal: call.signal });
    return competent(call);
  });
  gateway.advance(5000);
  await eventually(() => expect(calls).toBeGreaterThan(0));
  gateway.advance(10_000);
  // One trial in two seconds would take three times as long.
  await eventually(() => expect(calls).toBe(5), 2000);
  expect((await waiting).map(({ status }) => status)).toEqual(Array(5).fill(200));
});

test.each([
  ['waits for the large one', '75s', 200],
  ['gets 503 where nothing is waited for', '0s', 503],
])("with the large model's circuit open, a prompt too long for the small one %s", async (_, outage, status) => {
  const settings = { timeouts: { outage }, routes: { review: { models: ['large'], fallback: ['small'] } } };
  const gateway = await startGateway({ large: competent, small: competent }, { settings });
  await (await openCircuit(gateway, 'large')).waiting;
  gateway.provider.set('large', competent);
  gateway.provider.set('small', () => ({ kind: 'error', status: 400, code: 'context_length_exceeded' }));
  gateway.advance(-500);
  expect((await gateway.chat()).status).toBe(status);
});

test('a client that hangs up while it waits is held at once', async () => {
  const gateway = await startGateway({ a: competent }, patient());
  gateway.provider.set('a', slow(10, failing(503)));
  const client = new AbortController();
  const asked = gateway.chat(uniqueRequest(), {}, client.signal).catch(() => {});
  await eventually(() => expect(gateway.liveCalls().length).toBeGreaterThan(1));
  client.abort();
  await asked;
  await eventually(async () =>
    expect((await gateway.get('/queue')).body.items).toMatchObject([{ reason: 'client_gone' }]),
  );
});

test('a clock that is set back leaves no model out for a Retry-After or an rpm', async () => {
  const MONTH = 30 * 86_400_000;
  const gateway = await startGateway({ a: competent }, patient({ providers: { sim: { rpm: 30 } } }));
  gateway.advance(MONTH);
  for (let sent = 0; sent < 10; sent++) await gateway.chat();
  gateway.provider.set('a', limited(600));
  await gateway.chat();
  gateway.provider.set('a', competent);
  gateway.advance(-MONTH);
  const { rateLimiter } = gateway.service.app.registry.upstreams.get('a')!;
  while (rateLimiter.freeAt < Date.now() + MONTH / 2) rateLimiter.take(Date.now() + MONTH);
  expect((await gateway.chat()).status).toBe(200);
});
