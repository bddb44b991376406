import { describe, expect, test } from 'vitest';
import {
  type Behaviour,
  competent,
  downgrading,
  failing,
  offContract,
  reviewing,
  slow,
} from '../../src/demo/behaviours.ts';
import { rejectsTemperature, sleepsAtFirst } from '../support/behaviours.ts';
import { eventually, startGateway } from '../support/gateway.ts';
import { STORE_KINDS } from '../support/stores.ts';
import { EVIDENCE_ASKS } from './models.ts';

const HOUR = 3_600_000;
const patient = { canary: { retryAfter: '1ms', schedule: '0 0 29 2 *' } };
const fixtureCalls = (gateway) => gateway.provider.calls.filter(({ kind }) => kind === 'fixture');
const on =
  (text: string, odd: Behaviour): Behaviour =>
  (call) =>
    call.prompt.includes(text) ? odd(call) : competent(call);
const runNow = async (gateway, model = 'a') => (await gateway.post('/canary', { model })).body.runs[0];

describe.each(STORE_KINDS)('on the %s store', (store) => {
  test('clean runs prove a model and raise its weight to 3', async () => {
    const gateway = await startGateway({ a: competent }, { store });
    expect((await gateway.state()).models.a).toMatchObject({
      status: 'active',
      weight: 2,
      runs: 1,
      lastResult: { trigger: 'first', passed: 15, errors: 0 },
    });
    expect((await runNow(gateway)).weight).toBe(3);
    expect((await runNow(gateway)).weight).toBe(3);
    expect(fixtureCalls(gateway)).toHaveLength(45);
    expect(fixtureCalls(gateway).every(({ body }) => body.temperature === 0)).toBe(true);
  });

  test('a contract failure strikes, and the confirming run an hour later halts', async () => {
    const gateway = await startGateway({ a: competent }, { store, settings: patient });
    gateway.provider.set('a', offContract);
    expect(await runNow(gateway)).toMatchObject({ contractFailures: 15, strikes: 1, weight: 1, halted: false });
    gateway.advance(HOUR);
    await eventually(async () =>
      expect((await gateway.state()).models.a).toMatchObject({
        status: 'halted',
        weight: 0,
        strikes: 2,
        lastResult: { trigger: 'confirm' },
      }),
    );
    expect((await gateway.get('/models/a')).body.halt).toMatchObject({ cause: 'strikes' });
  });

  test('a model that alternates bad replies and outages is halted', async () => {
    const gateway = await startGateway({ a: competent }, { store, settings: patient });
    const seen = [];
    for (const behaviour of [offContract, failing(503), offContract]) {
      gateway.provider.set('a', behaviour);
      const { strikes, halted, errors } = await runNow(gateway);
      seen.push([strikes, halted, errors]);
    }
    expect(seen).toEqual([
      [1, false, 0],
      [1, false, 15],
      [2, true, 0],
    ]);
  });

  test('two replicas make one first run between them, one call at a time', async () => {
    const gateway = await startGateway({ a: slow(5), b: slow(5) }, { store, settle: false });
    await (await gateway.replica()).settled();
    expect((await gateway.state()).models).toMatchObject({ a: { runs: 1, weight: 2 }, b: { runs: 1, weight: 2 } });
    expect(gateway.provider.calls).toHaveLength(2 * (15 + 6));
    expect(gateway.provider.peakConcurrency).toBe(1);
  });

  test('an interrupted run resumes and pays only for what it had not asked', async () => {
    let answered = 0;
    const hangsAtTheSixth: Behaviour = (call) => (++answered === 6 ? slow(60_000)(call) : competent(call));
    const gateway = await startGateway({ a: hangsAtTheSixth }, { store, settle: false });
    await eventually(async () =>
      expect((await gateway.state()).models.a.running).toMatchObject({ trigger: 'first', done: 5, total: 15 }),
    );
    await eventually(() => expect(answered).toBe(6));
    await gateway.close();
    expect((await (await gateway.replica()).settled()).models.a).toMatchObject({ status: 'active', runs: 1 });
    expect(fixtureCalls(gateway)).toHaveLength(16);
  });
});

test('a downgrade halts mid-run, before the other fixtures are answered', async () => {
  const gateway = await startGateway({ a: competent });
  let asked = 0;
  gateway.provider.set('a', (call) => (asked++ === 0 ? downgrading(call) : slow(60_000)(call)));
  gateway.post('/canary').catch(() => {});
  await eventually(async () =>
    expect((await gateway.state()).models.a).toMatchObject({ status: 'halted', weight: 0, runs: 1 }),
  );
  const { halt } = (await gateway.get('/models/a')).body;
  expect(halt.evidence).toMatchObject([
    { fixture: 'sqli-string-concat', floor: 'high', severity: 'low', reply: expect.stringContaining('"low"') },
  ]);
});

test('a severity above its ceiling is only a warning in the evidence', async () => {
  const gateway = await startGateway({ a: reviewing((sound) => JSON.stringify({ ...sound, severity: 'high' })) });
  const { state, runs } = (await gateway.get('/models/a')).body;
  expect(state).toMatchObject({ status: 'active', weight: 2, strikes: 0 });
  const rename = runs[0].results.find(({ fixture }) => fixture === 'rename-only');
  expect(rename).toMatchObject({ verdict: 'pass', warnings: ['above_ceiling'], latencyMs: expect.any(Number) });
  expect(rename.inputTokens).toBeGreaterThan(0);
});

test('only the unanswered fixture is asked again, and then the run is clean', async () => {
  const gateway = await startGateway({ a: competent }, { settings: { canary: { retryAfter: '100ms' } } });
  const path = (await gateway.get('/models/a')).body.fixtures.find(({ id }) => id === 'rename-only').path;
  let faults = 2;
  gateway.provider.set(
    'a',
    on(path, (call) => (faults-- > 0 ? failing(503)(call) : competent(call))),
  );
  await runNow(gateway);
  await eventually(async () => expect((await gateway.state()).models.a).toMatchObject({ weight: 3, runs: 3 }));
  const { runs } = (await gateway.get('/models/a')).body;
  expect(runs.map(({ trigger, verdict }) => [trigger, verdict])).toEqual([
    ['ask_again', 'clean'],
    ['manual', 'inconclusive'],
    ['first', 'clean'],
  ]);
  expect(fixtureCalls(gateway)).toHaveLength(15 + 16 + 1);
});

test.each([
  ['a refusal', () => ({ kind: 'refusal', text: 'No.' }), { contractFailures: 15, strikes: 1 }],
  [
    'a truncated reply',
    reviewing((sound) => ({ kind: 'text', text: JSON.stringify(sound), finish: 'length' })),
    { contractFailures: 15, strikes: 1 },
  ],
  [
    "a provider's prompt filter",
    () => ({ kind: 'error', status: 400, code: 'content_filter' }),
    { errors: 15, strikes: 0, weight: 2 },
  ],
  ['a bad key', failing(401), { errors: 15, strikes: 0, weight: 2 }],
])('%s counts as %o', async (_, behaviour, expected) => {
  const gateway = await startGateway({ a: competent });
  gateway.provider.set('a', behaviour as Behaviour);
  expect(await runNow(gateway)).toMatchObject(expected);
});

test('a dead endpoint is not hammered with every fixture', async () => {
  const gateway = await startGateway(
    { a: failing(503) },
    { settings: { canary: { retryAfter: '200ms' } }, settle: false },
  );
  await eventually(async () => expect((await gateway.state()).models.a.runs).toBe(1));
  expect(fixtureCalls(gateway).length).toBeLessThanOrEqual(8);
  expect((await gateway.state()).reasons.join()).toMatch(/a is unproven: .*503/);
});

test('a run finishes for models that reject temperature, and for one that sleeps at first', async () => {
  const gateway = await startGateway({ a: rejectsTemperature(), b: rejectsTemperature(), c: sleepsAtFirst() });
  const { models } = await gateway.state();
  for (const name of ['a', 'b', 'c'])
    expect(models[name]).toMatchObject({ status: 'active', runs: 1, probes: { json: 'PASS' } });
  expect(gateway.provider.calls.filter(({ model, body }) => model === 'a' && 'temperature' in body)).toHaveLength(1);
});

test('a scheduled run that was missed is made up, and replays nothing', async () => {
  const gateway = await startGateway({ a: competent });
  await gateway.close();
  gateway.provider.set('a', downgrading);
  gateway.advance(72 * HOUR);
  const restarted = await gateway.replica();
  await eventually(async () =>
    expect((await restarted.state()).models.a).toMatchObject({
      halted: true,
      runs: 2,
      lastResult: { trigger: 'schedule' },
    }),
  );
  await eventually(() => expect(fixtureCalls(gateway)).toHaveLength(15 + 15 + EVIDENCE_ASKS));
});

test('a model whose scheduled run reaches no verdict becomes overdue', async () => {
  const gateway = await startGateway({ a: competent });
  gateway.provider.set('a', failing(503));
  gateway.advance(26 * HOUR);
  await eventually(async () => expect((await gateway.state()).models.a.runs).toBeGreaterThan(1));
  expect(await gateway.state()).toMatchObject({
    status: 'degraded',
    models: { a: { status: 'active', overdue: true } },
  });
});

test('a waived fixture is not asked, and the waiver shows', async () => {
  const gateway = await startGateway(
    { a: competent },
    { settings: { models: { a: { skipFixtures: ['rename-only'] } } } },
  );
  expect((await gateway.state()).models.a).toMatchObject({
    status: 'active',
    waivedFixtures: ['rename-only'],
    lastResult: { passed: 14 },
  });
});

test("one route's outage keeps a model unproven only there, and earns it no extra weight on the other", async () => {
  const other = { models: ['a'], prompt: { user: 'OTHER file: {{path}}\n\n{{diff}}' } };
  const gateway = await startGateway(
    { a: on('OTHER', failing(400)) },
    { settings: { routes: { review: { models: ['a'] }, other } } },
  );
  await eventually(async () => expect((await gateway.state()).models.a.runs).toBeGreaterThan(2));
  expect((await gateway.state()).models.a.routes).toMatchObject({
    review: { status: 'active', weight: 2 },
    other: { status: 'unproven' },
  });
});
