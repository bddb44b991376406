import { expect, test } from 'vitest';
import { type Behaviour, competent, downgrading, failing, offContract, slow } from '../../src/demo/behaviours.ts';
import { eventually, SQL_INJECTION, startGateway, uniqueRequest } from '../support/gateway.ts';

const promotion = { model: 'a', reason: 'mended' };

async function runAs(gateway, behaviour: Behaviour, model?: string) {
  gateway.provider.set('a', behaviour);
  return (await gateway.post('/canary', { model })).body.runs;
}

test('a configuration that missed a floor stays out when the model is promoted under another', async () => {
  const old = await startGateway({ a: competent });
  await runAs(old, (call) => (call.body.top_p ? competent(call) : downgrading(call)));
  const mended = await old.replica({ models: { a: { params: { top_p: 0.5 } } } });
  await mended.settled();
  expect((await mended.post('/promote', promotion)).status).toBe(200);
  expect([(await mended.chat()).status, (await old.chat()).status]).toEqual([200, 503]);
  expect((await old.state()).reasons).toContain('a is unproven: its last run under this configuration missed a floor.');
});

test("two names for one endpoint each have their own standing, so one's runs neither strike nor clear the other", async () => {
  const gateway = await startGateway({ a: competent });
  await gateway.reload({ models: { a: {}, twin: { id: 'a' } } }, ['a', 'twin']);
  expect((await gateway.settled()).models).toMatchObject({ a: { weight: 2 }, twin: { weight: 2 } });
  expect(await runAs(gateway, offContract)).toMatchObject([
    { strikes: 1, halted: false },
    { strikes: 1, halted: false },
  ]);
  await runAs(gateway, competent, 'twin');
  expect((await gateway.state()).models).toMatchObject({ a: { strikes: 1 }, twin: { strikes: 0 } });
});

test('promoting one name for an endpoint is recorded for each, and one whose own run failed stays unproven', async () => {
  const gateway = await startGateway({ a: competent });
  await gateway.reload({ models: { twin: { id: 'a', params: { top_p: 0.5 } } } }, ['a', 'twin']);
  await gateway.settled();
  await runAs(gateway, downgrading, 'a');
  await runAs(gateway, competent, 'twin');
  await gateway.post('/promote', { ...promotion, model: 'twin' });
  expect((await gateway.state()).models).toMatchObject({
    a: { status: 'unproven' },
    twin: { status: 'active', weight: 1 },
  });
  expect((await gateway.get('/audit?limit=2')).body.items).toMatchObject([
    { action: 'promote', subject: 'a' },
    { action: 'promote', subject: 'twin' },
  ]);
});

test('a second halt by hand is recorded, and asks for a new clean run', async () => {
  const gateway = await startGateway({ a: downgrading });
  await runAs(gateway, competent);
  await gateway.post('/halt', { model: 'a', reason: 'new doubts' });
  expect((await gateway.get('/audit')).body.items[0]).toMatchObject({
    action: 'halt',
    by: 'on-call',
    reason: 'new doubts',
  });
  expect((await gateway.post('/promote', promotion)).status).toBe(409);
});

test('a clean run clears the strikes on a route with no fixtures too', async () => {
  const gateway = await startGateway(
    { a: competent },
    { settings: { routes: { review: { models: ['a'] }, bare: { models: ['a'], fixtures: 'none' } } } },
  );
  const strikes = [];
  for (const behaviour of [offContract, competent, offContract])
    strikes.push((await runAs(gateway, behaviour))[0].strikes);
  expect(strikes).toEqual([1, 0, 1]);
});

test("an unproven model gets none of a bot's prose prompts", async () => {
  const gateway = await startGateway(
    { a: () => 'garbage' },
    { settings: { routes: { review: { models: ['a'], contract: 'gito' } } } },
  );
  expect((await gateway.state()).routes['review.prose'].ineligible.a).toContain('unproven');
});

test('a change of maxPromptChars probes again, and keeps the run that was under way', async () => {
  const gateway = await startGateway({ a: competent });
  let asked = 0;
  gateway.provider.set('a', (call) =>
    ++asked === 1 ? offContract(call) : asked === 2 ? slow(60_000)(call) : competent(call),
  );
  const interrupted = gateway.post('/canary');
  await eventually(() => expect(asked).toBe(2));
  await gateway.reload({ models: { a: { maxPromptChars: 9000 } } });
  expect((await interrupted).body.error.code).toBe('canary_interrupted');
  await eventually(async () =>
    expect((await gateway.state()).models.a).toMatchObject({ runs: 2, strikes: 1, probes: { echo: 'PASS' } }),
  );

  await gateway.reload({ models: { a: { maxPromptChars: 8000 } } });
  expect((await gateway.settled()).models.a.runs).toBe(2);
  expect(gateway.provider.calls.at(-1)!.prompt).toHaveLength(8000);
});

test('an added fixture that a provider will not answer leaves the probes alone, and can be waived', async () => {
  const gateway = await startGateway({ a: competent });
  await gateway.post('/fixtures/capture', { route: 'review', floor: 'high', containing: 'req.query.id' });
  await gateway.chat();
  const { id } = await eventually(
    async () => (await gateway.get('/fixtures')).body.items[0] ?? Promise.reject(new Error('not yet')),
  );
  await runAs(gateway, (call) => (call.prompt.startsWith(SQL_INJECTION) ? failing(429)(call) : competent(call)));
  expect((await gateway.state()).models.a.probes).toEqual({ json: 'PASS', negative: 'PASS', echo: 'PASS' });
  await gateway.post(`/fixtures/${id}/confirm`);
  await gateway.reload({ models: { a: { skipFixtures: [id] } } });
  expect((await gateway.post('/canary')).body.runs[0].verdict).toBe('clean');
});

test('a silent model is asked one fixture and one probe, and then rests', async () => {
  const timeouts = { attempt: '500ms', firstToken: '100ms', stall: '100ms' };
  const gateway = await startGateway({ a: slow(60_000) }, { settings: { timeouts } });
  expect(gateway.provider.calls.slice(0, 4).map(({ kind }) => kind)).toEqual(['fixture', 'fixture', 'probe', 'probe']);
  const { lastRun, nextRun } = (await gateway.state()).models.a;
  expect(Date.parse(nextRun) - Date.parse(lastRun)).toBeGreaterThan(500);
});

test("a model's stored answer does not come back with its promotion", async () => {
  const gateway = await startGateway({ a: competent });
  const request = uniqueRequest();
  gateway.provider.set('a', offContract);
  const id = (await gateway.chat(request)).body.error.queue_id;
  gateway.provider.set('a', downgrading);
  await gateway.post(`/queue/${id}/retry`);
  await runAs(gateway, downgrading);
  await runAs(gateway, competent);
  await gateway.post('/promote', promotion);
  expect((await gateway.send('GET', `/queue/${id}`)).body).toMatchObject({ answer: null, withdrawn: true });
  const asFixture = await gateway.post(`/queue/${id}/fixture`);
  expect([asFixture.status, asFixture.body.error?.code]).toEqual([409, 'answer_withdrawn']);
  expect((await gateway.chat(request)).body.choices[0].message.content).toContain('"high"');
});

test('a violation that met a full queue is not asked again, and is queued when there is room', async () => {
  const gateway = await startGateway({ a: competent }, { settings: { limits: { queueItems: 1 } } });
  gateway.provider.set('a', offContract);
  const first = (await gateway.chat()).body.error.queue_id;
  const request = uniqueRequest();
  expect((await gateway.chat(request)).body.error.code).toBe('queue_full');
  gateway.provider.set('a', downgrading);
  expect((await gateway.chat(request)).body.error.code).toBe('queue_full');
  await gateway.post(`/queue/${first}/dismiss`);
  const id = (await gateway.chat(request)).body.error.queue_id;
  expect((await gateway.get(`/queue/${id}`)).body.attempts).toMatchObject([{ outcome: 'violation' }]);
  expect(gateway.liveCalls()).toHaveLength(2);
  await gateway.post(`/queue/${id}/dismiss`);
  expect((await gateway.chat(request)).status).toBe(200);
});

test("a reload does not forget a provider's Retry-After", async () => {
  const gateway = await startGateway({ a: competent });
  gateway.provider.set('a', () => ({ kind: 'error', status: 429, headers: { 'retry-after': '600' } }));
  await gateway.chat();
  await gateway.reload({});
  await gateway.chat();
  expect(gateway.liveCalls()).toHaveLength(1);
});

test('a clean run that was under way at a second halt by hand does not back a promotion', async () => {
  const gateway = await startGateway({ a: downgrading });
  let halting: Promise<unknown> | undefined;
  const runs = await runAs(gateway, async (call) => {
    halting ??= gateway.post('/halt', { model: 'a', reason: 'new doubts' });
    await halting;
    return competent(call);
  });
  expect(runs).toMatchObject([{ verdict: 'clean' }]);
  expect((await gateway.post('/promote', promotion)).status).toBe(409);
});
