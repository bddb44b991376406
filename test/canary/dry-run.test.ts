import { expect, test } from 'vitest';
import { competent, downgrading, failing } from '../../src/demo/behaviours.ts';
import { operatorOf, withoutServer } from '../cli/shell.ts';
import { eventually, startGateway } from '../support/gateway.ts';
import { runCli } from '../support/process.ts';
import { always, gate, NEVER, SQL, scripted, XSS } from './models.ts';

const PATH = '/canary/dry-run';

test('a dry run gives miss rates, the chance of a halt and the cost, changes no standing, and exits 1', async () => {
  const settings = { canary: NEVER, models: { a: { price: { input: 1, output: 2 } } } };
  const gateway = await startGateway({ a: competent, b: competent }, { settings });
  const before = await gateway.service.app.registry.snapshot();
  gateway.provider.set('a', scripted({ [SQL]: [downgrading] }, always(XSS)));
  gateway.provider.set('b', always(XSS));
  const { code, stdout, stderr } = await operatorOf(gateway.url)('canary', '--remote', '--dry-run', '--repeat', '4');
  const { models, neverPassed } = JSON.parse(stdout);
  expect(code).toBe(1);
  expect(models).toMatchObject([
    { model: 'a', answered: 60, missed: 5, calls: 60, haltChance: { halt: 1, recheck: 1 } },
    { model: 'b', missed: 4, cost: null },
  ]);
  expect(models[0].fixtures[0]).toMatchObject({ fixture: 'sqli-string-concat', missRate: 0.25 });
  expect(models[0].cost).toBeCloseTo((models[0].inputTokens + 2 * models[0].outputTokens) / 1e6, 9);
  expect(models[0].cost).toBeGreaterThan(0);
  expect(neverPassed).toEqual([{ route: 'review', fixture: 'reflected-xss' }]);
  expect(stderr).toContain('No model passed reflected-xss on review');
  // Any change of standing makes a new snapshot.
  expect(await gateway.service.app.registry.snapshot()).toBe(before);
});

test('with no server it proves nothing, and its exit code tells a miss from an outage', async () => {
  const { place, calls } = await withoutServer({
    good: competent,
    flaky: scripted({ [SQL]: [downgrading] }),
    locked: failing(401),
  });
  const run = (model: string, repeat: string) =>
    runCli(['canary', '--dry-run', '-m', model, '--repeat', repeat], place);
  const [good, flaky, locked, wrong] = await Promise.all([
    run('good', '2'),
    run('flaky', '4'),
    run('locked', '1'),
    run('good', '0'),
  ]);
  expect([good.code, flaky.code, locked.code, wrong.code]).toEqual([0, 1, 2, 2]);
  expect(good.stderr).toContain('up to 78% of runs');
  // One floor at 25%, which a recheck halts on 26.2% of the time.
  expect(flaky.stderr).toContain('25% of runs would halt it under onMiss: halt, and 1 run in 15 under onMiss: recheck');
  expect(wrong.stderr).toContain('from 1 to 100');
  expect(calls('probe')).toBe(0);
  const { models } = JSON.parse((await runCli(['state', '--local', '--json'], place)).stdout);
  expect(models).toMatchObject({ good: { status: 'unproven', runs: 0 }, flaky: { status: 'unproven', runs: 0 } });
});

test('another replica shows its progress, refuses a second and can stop it', async () => {
  const gateway = await startGateway({ a: competent }, { store: 'redis' });
  const other = await gateway.replica();
  const slow = gate();
  gateway.provider.set('a', scripted({ [XSS]: [slow.behaviour] }));
  await gateway.post(PATH, { repeat: 2 });
  await eventually(async () =>
    expect((await other.get(PATH)).body.dryRun.progress).toEqual([{ model: 'a', done: 3, total: 30 }]),
  );
  expect((await other.post(PATH)).status).toBe(409);
  expect((await other.remove(PATH)).body.dryRun.status).toBe('stopped');
  await eventually(() => expect(gateway.provider.calls.at(-1)?.signal.aborted).toBe(true));
  slow.open();
});
