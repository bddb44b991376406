import { expect, test } from 'vitest';
import { type Behaviour, competent, downgrading, failing, offContract, slow } from '../../src/demo/behaviours.ts';
import { eventually, startGateway, uniqueRequest } from '../support/gateway.ts';

const modelOf = (response) => response.headers.get('x-canarygate-model');
const withFallback = (more = {}, route = {}) => ({
  settings: { routes: { review: { models: ['a'], fallback: ['b'], ...route } }, ...more },
});
const once = (first: Behaviour): Behaviour => {
  let calls = 0;
  return (call) => (calls++ === 0 ? first(call) : competent(call));
};
const limited =
  (seconds: number): Behaviour =>
  () => ({ kind: 'error', status: 429, headers: { 'retry-after': `${seconds}` } });
const calledModels = (gateway) => gateway.liveCalls().map(({ model }) => model);

test('weights 3:2:1 give those shares, and unproven and halted models get nothing', async () => {
  const unprovable: Behaviour = (call) => (call.kind === 'fixture' ? failing(400)(call) : competent(call));
  const gateway = await startGateway({
    three: competent,
    two: competent,
    one: competent,
    unproven: unprovable,
    halted: downgrading,
  });
  await gateway.post('/canary', { model: 'three' });
  await gateway.post('/halt', { model: 'one', reason: 'to lower its weight' });
  await gateway.post('/promote', { model: 'one', reason: 'back at 1', force: true });
  for (let round = 0; round < 60; round++) await Promise.all(Array.from({ length: 30 }, () => gateway.chat()));
  // Each bound is over four standard deviations wide.
  for (const [name, share] of Object.entries({ three: 900, two: 600, one: 300 }))
    expect(Math.abs(gateway.liveCalls(name).length - share)).toBeLessThan(95);
  expect([...gateway.liveCalls('unproven'), ...gateway.liveCalls('halted')]).toEqual([]);
});

test('with every model halted, requests are held and /state says why', async () => {
  const gateway = await startGateway({ a: downgrading, b: downgrading });
  const held = await gateway.chat();
  expect([held.status, held.body.error]).toMatchObject([
    503,
    { code: 'held_for_review', reason: 'no_eligible_model', message: expect.stringContaining('a: halted') },
  ]);
  const state = await gateway.send('GET', '/state');
  expect([state.status, state.body.status, state.body.routes.review.eligible]).toEqual([200, 'degraded', []]);
  expect(state.body.reasons.join('\n')).toMatch(
    /No model may serve the route review.\na is halted. It rated the fixture/,
  );
  expect((await gateway.send('GET', '/state?strict=1')).status).toBe(503);
  expect(gateway.liveCalls()).toEqual([]);
});

test('a request that arrives during the first run waits for it', async () => {
  const gateway = await startGateway({ a: slow(30) }, { settle: false });
  expect((await gateway.state()).models.a.status).toBe('unproven');
  expect(modelOf(await gateway.chat())).toBe('a');
  expect(gateway.provider.calls.findIndex(({ kind }) => kind === 'live')).toBeGreaterThanOrEqual(15);
});

test('a request that outwaits the first run is held', async () => {
  const gateway = await startGateway(
    { a: slow(60_000) },
    { settle: false, settings: { timeouts: { firstRun: '200ms' } } },
  );
  expect((await gateway.chat()).body.error).toMatchObject({
    reason: 'no_eligible_model',
    message: expect.stringContaining('unproven'),
  });
});

test.each([
  ['a one-off 500 is retried on the same model', once(failing(500)), ['a', 'a']],
  ['a one-off reset is retried on the same model', once(() => ({ kind: 'reset' })), ['a', 'a']],
  ['a lasting 500 is retried once, then fails over', failing(500), ['a', 'a', 'b']],
  ['a silent endpoint is not retried', slow(60_000), ['a', 'b']],
  [
    'a prompt that is too long is not retried',
    () => ({ kind: 'error', status: 400, code: 'context_length_exceeded' }),
    ['a', 'b'],
  ],
  ['a bad key is not retried', failing(401), ['a', 'b']],
  ['a long Retry-After goes to another model', limited(20), ['a', 'b']],
])('%s', async (_, behaviour, calls) => {
  const gateway = await startGateway(
    { a: competent, b: competent },
    withFallback({ timeouts: { attempt: '1500ms', firstToken: '1s', stall: '1s' } }),
  );
  gateway.provider.set('a', behaviour as Behaviour);
  expect(modelOf(await gateway.chat())).toBe(calls.at(-1));
  expect(calledModels(gateway)).toEqual(calls);
  expect(await gateway.state()).toMatchObject({ queue: { open: 0 }, models: { a: { strikes: 0, weight: 2 } } });
});

test('Retry-After is waited out when no other model can answer, by later requests too', async () => {
  const gateway = await startGateway({ a: competent });
  const times: number[] = [];
  const behaviour = once(limited(2));
  gateway.provider.set('a', (call) => {
    times.push(Date.now());
    return behaviour(call);
  });
  const first = gateway.chat();
  await eventually(async () => expect((await gateway.state()).models.a.traffic.total.live.faults).toBe(1));
  expect((await Promise.all([first, gateway.chat()])).map(modelOf)).toEqual(['a', 'a']);
  expect(Math.min(...times.slice(1)) - times[0]!).toBeGreaterThanOrEqual(1990);
});

test('a Retry-After of minutes takes the model out until it has passed', async () => {
  const gateway = await startGateway({ a: competent });
  gateway.provider.set('a', once(limited(600)));
  expect([(await gateway.chat()).status, (await gateway.chat()).status]).toEqual([503, 503]);
  expect(gateway.liveCalls()).toHaveLength(1);
  gateway.advance(600_000);
  expect((await gateway.chat()).status).toBe(200);
});

test('a flapping endpoint opens its circuit, and is back within five seconds of recovering', async () => {
  const gateway = await startGateway({ a: competent, b: competent }, withFallback());
  let calls = 0;
  gateway.provider.set('a', (call) => (calls++ % 2 ? competent(call) : failing(503)(call)));
  await eventually(async () => expect(modelOf(await gateway.chat())).toBe('b'));
  gateway.provider.set('a', failing(503));
  const before = gateway.liveCalls('a').length;
  for (let sent = 0; sent < 40; sent++) expect(modelOf(await gateway.chat())).toBe('b');
  expect(gateway.liveCalls('a').length - before).toBeLessThan(5);
  gateway.provider.set('a', competent);
  gateway.advance(5000);
  expect([modelOf(await gateway.chat()), modelOf(await gateway.chat())]).toEqual(['a', 'a']);
});

test('faults that a request causes open no circuit, and the hold quotes the provider', async () => {
  const gateway = await startGateway({ a: competent });
  gateway.provider.set('a', (call) =>
    call.body.odd ? { kind: 'error', status: 400, message: 'Unknown field: odd' } : competent(call),
  );
  for (let sent = 0; sent < 12; sent++) {
    const held = await gateway.chat(uniqueRequest('x', { odd: true }));
    expect([held.status, held.body.error]).toMatchObject([
      400,
      { reason: 'rejected', message: expect.stringContaining('Unknown field: odd') },
    ]);
  }
  expect((await gateway.state()).reasons).toEqual(['Most recent requests were held.']);
  expect((await gateway.chat()).status).toBe(200);
});

test('the total limit ends a request however many models are left', async () => {
  const gateway = await startGateway(
    { a: competent, b: competent, c: competent },
    { settings: { timeouts: { attempt: '1s', total: '1500ms', firstToken: '1s', stall: '1s' } } },
  );
  for (const name of ['a', 'b', 'c']) gateway.provider.set(name, slow(60_000));
  expect((await gateway.chat()).body.error.reason).toBe('unreachable');
  expect(gateway.liveCalls().length).toBeLessThanOrEqual(2);
});

test('a prompt over maxPromptChars goes to a model that can take it, or is held', async () => {
  const gateway = await startGateway(
    { a: competent, b: competent },
    withFallback({ models: { a: { maxPromptChars: 5000 }, b: { maxPromptChars: 9000 } } }),
  );
  const ask = (chars: number) => gateway.chat(uniqueRequest('é'.repeat(chars)));
  expect([modelOf(await ask(5000)), modelOf(await ask(5001))]).toEqual(['a', 'b']);
  expect((await ask(9001)).body.error).toMatchObject({
    reason: 'rejected',
    message: expect.stringContaining('longer'),
  });
});

test("a provider's rpm holds for live requests too", async () => {
  const gateway = await startGateway(
    { a: competent },
    {
      settings: {
        providers: { sim: { rpm: 23 } },
        timeouts: { attempt: '5s', total: '5s', firstToken: '1s', stall: '1s' },
      },
    },
  );
  const statuses = async () => [
    (await gateway.chat()).status,
    (await gateway.chat()).status,
    (await gateway.chat()).status,
  ];
  expect(await statuses()).toEqual([200, 200, 503]);
  gateway.advance(61_000);
  expect(await statuses()).toEqual([200, 200, 200]);
});

test('after a violation no other model is asked', async () => {
  const gateway = await startGateway({ a: competent, b: competent }, withFallback());
  gateway.provider.set('a', offContract);
  expect((await gateway.chat()).status).toBe(400);
  expect(calledModels(gateway)).toEqual(['a']);
});

test('secondOpinion asks one other model, once', async () => {
  const gateway = await startGateway(
    { a: competent, b: competent, c: competent },
    withFallback({}, { fallback: ['b', 'c'], secondOpinion: true }),
  );
  gateway.provider.set('a', offContract);
  expect(modelOf(await gateway.chat())).toMatch(/^[bc]$/);
  for (const second of [offContract, failing(500)]) {
    for (const name of ['b', 'c']) gateway.provider.set(name, second);
    const { error } = (await gateway.chat()).body;
    expect(error.reason).toBe('violation');
    expect((await gateway.get(`/queue/${error.queue_id}`)).body.attempts).toHaveLength(2);
  }
  expect(gateway.liveCalls()).toHaveLength(6);
});
