import { expect, test } from 'vitest';
import { type Behaviour, competent, failing } from '../../src/demo/behaviours.ts';
import { alwaysOk, cannotAvoidLetter, fencing, losesTheMiddle, sleepsAtFirst } from '../support/behaviours.ts';
import { eventually, startGateway, uniqueRequest } from '../support/gateway.ts';

const JOBS = ['rewrite', 'extraction', 'chat'];
const gated = { routes: Object.fromEntries(JOBS.map((job) => [job, { models: ['m'], contract: 'none', job }])) };
const onProbes =
  (odd: Behaviour): Behaviour =>
  (call) =>
    call.kind === 'probe' ? odd(call) : competent(call);
const miscounts: Behaviour = async (call) => String(await competent(call)).replace(/"count":\s*\d+/, '"count":99');

async function served(gateway) {
  const asks = [...JOBS.map((job) => [job, 2000]), ['chat', 2001]] as [string, number][];
  const statuses = [];
  for (const [model, chars] of asks)
    statuses.push((await gateway.chat(uniqueRequest('x'.repeat(chars), { model }))).status === 200);
  return statuses;
}

test.each([
  ['a competent model', competent, 'PASS PASS PASS', [true, true, true, true]],
  ['one that sleeps through its first request', sleepsAtFirst(), 'PASS PASS PASS', [true, true, true, true]],
  ['one that cannot avoid a letter', cannotAvoidLetter, 'PASS FAIL PASS', [false, true, true, true]],
  ['one that miscounts', miscounts, 'FAIL PASS PASS', [false, false, true, true]],
  ['one that loses the middle of a long prompt', losesTheMiddle, 'PASS PASS FAIL', [false, false, true, false]],
  ['one that answers ok to everything', alwaysOk, 'FAIL FAIL FAIL', [false, false, true, false]],
  ['one with a bad key', onProbes(failing(401)), 'UNKNOWN UNKNOWN UNKNOWN', [false, false, false, false]],
  [
    'one whose connection drops',
    onProbes(() => ({ kind: 'reset' })),
    'UNKNOWN UNKNOWN UNKNOWN',
    [false, false, false, false],
  ],
])('%s gets its matrix, and the ladder routes by it', async (_, behaviour, matrix, expected) => {
  const gateway = await startGateway({ m: behaviour as Behaviour }, { settings: gated });
  const { models, routes } = await gateway.state();
  expect(Object.values(models.m.probes).join(' ')).toBe(matrix);
  expect(await served(gateway)).toEqual(expected);
  expect(routes.rewrite.ineligible.m).toEqual(expected[0] ? undefined : expect.stringContaining('not fit for rewrite'));
  expect(models.m).toMatchObject({ halted: false, strikes: 0 });
});

test('a fence passes the json probe, and is counted as a warning', async () => {
  const gateway = await startGateway({ m: fencing }, { settings: gated });
  expect((await gateway.state()).models.m.probeReport.results.json).toMatchObject({ status: 'PASS', fences: 2 });
});

test.each([1, 2])('a model that fails only attempt %i of two is FAIL, with that reason', async (failing) => {
  let probes = 0;
  const gateway = await startGateway(
    { m: (call) => (++probes === failing ? miscounts(call) : competent(call)) },
    { settings: gated },
  );
  expect((await gateway.state()).models.m.probeReport.results.json).toMatchObject({
    status: 'FAIL',
    reason: expect.stringContaining('count'),
  });
});

test('an UNKNOWN model is probed again, and takes traffic once it passes', async () => {
  const gateway = await startGateway({ m: failing(401) }, { settings: gated });
  expect((await gateway.state()).routes.chat.eligible).toEqual([]);
  gateway.provider.set('m', competent);
  await eventually(async () => expect((await gateway.state()).routes.rewrite.eligible).toEqual(['m']));
  expect(await served(gateway)).toEqual([true, true, true, true]);
});

test('live requests make no probe calls, and each new run draws new values', async () => {
  const gateway = await startGateway({ m: competent }, { settings: gated });
  const prompts = () => gateway.provider.calls.filter(({ kind }) => kind === 'probe').map(({ prompt }) => prompt);
  await served(gateway);
  expect(prompts()).toHaveLength(6);
  gateway.advance(25 * 3_600_000);
  await eventually(() => expect(prompts()).toHaveLength(12));
  expect(new Set(prompts().filter((prompt) => /canary|codes/.test(prompt))).size).toBe(8);
});
