import { expect, test } from 'vitest';
import { competent, downgrading, offContract } from '../../src/demo/behaviours.ts';
import { loadObservedRuns } from '../../src/models/observed-runs.ts';
import { eventually, startGateway } from '../support/gateway.ts';
import { gate, NEVER, runNow, SQL, scripted } from './models.ts';

const review = (route: object, canary = {}) => ({
  canary: { ...NEVER, ...canary },
  routes: { review: { models: ['a'], ...route } },
});
const observe = review({ mode: 'observe' });
const observed = (gateway) => loadObservedRuns(gateway.service.app.store, 'review', 0);

test('nothing on an observing route strikes or halts, and what would have is recorded', async () => {
  const settings = review({ mode: 'observe', models: ['a', 'b'], shadow: { models: ['c'], sample: 1 } });
  const gateway = await startGateway({ a: downgrading, b: offContract, c: downgrading }, { settings });
  await runNow(gateway, 'b');
  const active = { status: 'active', strikes: 0 };
  expect(await gateway.state()).toMatchObject({
    status: 'ok',
    models: { a: active, b: active, c: active },
    routes: { review: { eligible: ['a', 'b'] } },
  });
  const runs = (await observed(gateway)).map(({ model, shadow, halt }) => [model, shadow, halt?.cause]);
  expect(runs.sort()).toEqual([
    ['a', false, 'below_floor'],
    ['b', false, undefined],
    ['b', false, 'strikes'],
    ['c', true, 'below_floor'],
  ]);
  expect((await gateway.get('/audit')).body.items.map(({ action }) => action)).toEqual(['run_canary']);
});

test('a fluke that a recheck would forgive is no would-be halt, and pauses nothing', async () => {
  const gateway = await startGateway(
    { a: competent },
    { settings: review({ mode: 'observe' }, { onMiss: 'recheck' }) },
  );
  const again = gate();
  gateway.provider.set('a', scripted({ [SQL]: [downgrading, again.behaviour] }));
  const run = runNow(gateway);
  await again.reached;
  expect((await gateway.chat()).status).toBe(200);
  again.open();
  await run;
  expect((await observed(gateway)).map(({ verdict }) => verdict)).toEqual(['clean', 'clean']);
});

test("a shadow's miss does not touch its standing on a route that it serves", async () => {
  const fixtures = [{ id: 'easy', path: 'a.js', diff: '+// A comment.', floor: 'low' }];
  const routes = {
    review: { models: ['a'], shadow: { models: ['b'], sample: 1 } },
    other: { models: ['b'], fixtures },
  };
  const gateway = await startGateway({ a: competent, b: downgrading }, { settings: { routes } });
  expect((await gateway.state()).models.b).toMatchObject({
    status: 'active',
    weight: 2,
    lastResult: { directionFailures: 12 },
  });
});

test('a clean run while observing is proof, so enforcing begins with no wait', async () => {
  const gateway = await startGateway({ a: competent }, { settings: observe });
  const first = gate();
  gateway.provider.set('a', scripted({ [SQL]: [first.behaviour] }));
  await gateway.reload(review({}));
  await first.reached;
  expect((await gateway.chat()).status).toBe(200);
  first.open();
});

test('a model that failed while observed does not serve on its old proof, or on a promotion', async () => {
  const gateway = await startGateway({ a: competent }, { settings: review({}) });
  await gateway.reload(observe);
  gateway.provider.set('a', downgrading);
  await runNow(gateway);
  await gateway.post('/halt', { model: 'a', reason: 'To promote it.' });
  await gateway.post('/promote', { model: 'a', reason: 'Only observed.', force: true });
  await gateway.reload(review({}));
  expect((await gateway.chat()).status).toBe(503);
  expect(gateway.liveCalls()).toHaveLength(0);
  await eventually(async () =>
    expect((await gateway.state()).models.a).toMatchObject({ halted: true, lastResult: { trigger: 'first' } }),
  );
});
