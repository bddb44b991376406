import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { type Behaviour, reviewing } from '../../src/demo/behaviours.ts';
import { wouldSuspend } from '../../src/monitor/evidence-store.ts';
import { releasable } from '../../src/queue/answer.ts';
import { resolutions } from '../../src/queue/tables.ts';
import { transact } from '../../src/store/transaction.ts';
import { startReceiver } from '../alerts/receiver.ts';
import { operatorOf } from '../cli/shell.ts';
import { eventually, startGateway, uniqueRequest } from '../support/gateway.ts';
import type { TestRedis } from '../support/redis.ts';
import { allLow, honest, rating, suspendQuickly, traffic } from './live.ts';

const THREE = { a: honest, b: honest, c: honest };
const models = Object.keys(THREE);

async function alerting(behaviours: Record<string, Behaviour>, settings = {}, options = {}) {
  const slack = await startReceiver('slack');
  const gateway = await startGateway(behaviours, {
    settings: { alerts: [{ type: 'slack', url: slack.sink.url }], ...settings },
    seed: 7,
    ...options,
  });
  const alerted = (title: RegExp) =>
    eventually(async () => {
      await gateway.service.app.sender.tick();
      expect(slack.accepted().map(({ text }) => text)).toContainEqual(expect.stringMatching(title));
    });
  return { gateway, alerted };
}

test('a model that passes its fixtures and turns all-low loses at most 8 findings, and its suspension shows everywhere', async () => {
  const { gateway, alerted } = await alerting(THREE);
  const diffs = traffic();
  await diffs.warm(gateway, 750);
  gateway.provider.set('a', allLow);
  const sent = await diffs.untilSuspended(gateway);
  const lost = sent.filter(({ named, got }) => named !== got);
  expect(lost.length).toBeLessThanOrEqual(8);
  await alerted(/^a is suspended from review/);

  const { status, models, routes, reasons } = await gateway.state();
  expect({ status, eligible: routes.review.eligible }).toEqual({ status: 'degraded', eligible: ['b', 'c'] });
  expect(models.a).toMatchObject({ status: 'suspended', halted: false, routes: { review: { status: 'suspended' } } });
  expect(reasons).toEqual([
    expect.stringMatching(/^a is suspended .* replies were rated medium or above, where \d+% is/),
  ]);
  expect((await gateway.get('/audit')).body.items).toMatchObject([{ action: 'suspend', subject: 'a', by: 'gateway' }]);
  const { text } = await gateway.send('GET', '/metrics');
  expect(text).toContain('canarygate_model_suspended{model="a",route="review"} 1');
  expect(text).toMatch(/canarygate_cross_checks_total\{model="a",route="review",second="higher"\} [1-9]/);

  await gateway.post('/canary', { model: 'a' });
  expect((await gateway.state()).models.a).toMatchObject({ status: 'suspended', lastResult: { verdict: 'clean' } });
  const recall = (await gateway.get('/models/a/recall')).body;
  expect(recall.halt).toMatchObject({ cause: 'drift', route: 'review' });
  const own = sent.filter(({ model }) => model === 'a').map(({ id }) => id);
  expect(recall.items.map(({ requestId }) => requestId)).toEqual(expect.arrayContaining(own));
  expect((await gateway.get('/models/a/pairs')).body.pairs).toContainEqual(
    expect.objectContaining({
      kind: 'cross_check',
      own: expect.objectContaining({ model: 'a', severity: 'low' }),
      other: expect.objectContaining({ severity: 'medium' }),
    }),
  );
});

test('a model that breaks the contract on live requests is out within 25 held ones', async () => {
  const { gateway, alerted } = await alerting(THREE);
  const diffs = traffic();
  await diffs.warm(gateway, 300);
  gateway.provider.set(
    'a',
    rating(() => 'warning'),
  );
  const sent = await diffs.untilSuspended(gateway);
  expect(sent.filter(({ got }) => got === 'held').length).toBeLessThanOrEqual(25);
  await alerted(/^a is suspended from review/);
});

test('a model that gives one of four labels to everything is out within 40 wrong ones, however slow the store', async () => {
  const words = ['billing', 'bug', 'feature', 'other'];
  const labelling = (label?: string) => reviewing((_sound, { prompt }) => JSON.stringify({ label: label ?? prompt }));
  const schema = { type: 'object', properties: { label: { enum: words } }, required: ['label'] };
  const { gateway, alerted } = await alerting(
    { a: labelling(), b: labelling(), c: labelling() },
    { routes: { labels: { models, contract: { schema }, fixtures: 'none' } } },
    { settle: false },
  );
  const messages = traffic(words, [1, 1, 1, 1], 'labels');
  await messages.warm(gateway, 450);
  gateway.provider.set('a', labelling('other'));
  const { store } = gateway.service.app;
  const commit = store.commit.bind(store);
  const slowed = vi.spyOn(store, 'commit').mockImplementation((change) => sleep(300).then(() => commit(change)));
  const sent = await messages.untilSuspended(gateway);
  slowed.mockRestore();
  expect(sent.filter(({ named, got }) => named !== got).length).toBeLessThanOrEqual(40);
  await alerted(/^a is suspended from labels/);
  expect((await gateway.state()).models.a.suspensions[0].reason).toContain('had a label other than "other"');
});

test("a route's last model raises a drift alert, and goes on serving", async () => {
  const { gateway, alerted } = await alerting({ a: honest });
  await traffic(['high'], [1]).warm(gateway, 50);
  await traffic(['low'], [1]).warm(gateway, 20);
  await alerted(/^a has drifted on review/);
  expect((await gateway.chat(uniqueRequest('high'))).status).toBe(200);
});

test('a route that observes records what it would have suspended, and neither cross-checks nor suspends', async () => {
  const gateway = await startGateway(THREE, { settings: { routes: { review: { models, mode: 'observe' } } }, seed: 7 });
  const bugs = traffic(['high'], [1]);
  await bugs.warm(gateway, 150);
  gateway.provider.set('a', allLow);
  await bugs.warm(gateway, 100);
  const { store, config } = gateway.service.app;
  expect(await wouldSuspend(store, config.routes.get('review')!)).toMatchObject([{ model: 'a' }]);
  expect((await gateway.state()).routes.review.eligible).toEqual(models);
  expect(gateway.liveCalls()).toHaveLength(250);
});

test('replicas pool their evidence, and one that starts later has it', async () => {
  const gateway = await startGateway(THREE, { store: 'redis', seed: 7 });
  const bugs = traffic(['high'], [1]);
  const early = await gateway.replica();
  // Alone, neither replica sees the 20 replies of a model's warm-up.
  await Promise.all([bugs.warm(gateway, 50), bugs.warm(early, 50)]);
  await Promise.all([gateway.close(), early.close()]);
  const later = [await gateway.replica(), await gateway.replica()];
  gateway.provider.set('a', allLow);
  await bugs.untilSuspended(...later);
  for (const replica of later) expect((await replica.state()).routes.review.eligible).toEqual(['b', 'c']);
});

test('a suspension covers one route, through a rename of the model and of the route', async () => {
  const other = { models: ['b'] };
  const gateway = await startGateway(THREE, {
    settings: { routes: { review: { models }, docs: { models } } },
    seed: 7,
  });
  await suspendQuickly(gateway);
  expect((await gateway.state()).models.a.routes).toMatchObject({
    review: { status: 'suspended' },
    docs: { status: 'active' },
  });
  const renamed = { models: ['x', 'b', 'c'] };
  const statusesWith = async (routes: object) => {
    await gateway.reload({ routes, models: { x: { id: 'a' } } }, renamed.models);
    return Object.entries<any>((await gateway.state()).models.x.routes).map(([name, { suspended }]) => [
      name,
      suspended,
    ]);
  };
  expect(await statusesWith({ pulls: renamed, docs: renamed })).toEqual([
    ['pulls', true],
    ['docs', false],
  ]);
  expect(await statusesWith({ pulls: other, docs: renamed })).toEqual([['docs', false]]);
  expect(await statusesWith({ review: renamed })).toEqual([['review', true]]);
  await gateway.post('/promote', { model: 'x', reason: 'Mended.', force: true });
  expect(await statusesWith({ review: renamed })).toEqual([['review', false]]);
});

test('only a sound unheard sample backs a promotion, the sample is bounded, and no client hears it', async () => {
  const gateway = await startGateway(THREE, { seed: 7 });
  const bugs = await suspendQuickly(gateway);
  const promote = () => gateway.post('/promote', { model: 'a', reason: 'Mended.' });
  const round = async () => {
    await gateway.post('/canary', { model: 'a' });
    gateway.service.app.unheard.follow(await gateway.service.app.registry.snapshot());
    const before = gateway.liveCalls('a').length;
    for (let sent = 0; sent < 60; sent++) expect((await bugs.send(gateway)).model).not.toBe('a');
    expect(gateway.liveCalls('a').length - before).toBe(40);
  };
  const sample = async () => (await gateway.state()).models.a.suspensions[0].sample;
  await round();
  await eventually(async () => expect(await sample()).toMatchObject({ asked: 30, lower: 30 }));
  expect(await promote()).toMatchObject({ status: 409, body: { error: { code: 'promotion_unsupported' } } });

  const cli = operatorOf(gateway.url);
  expect(await cli('state', 'a')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/is suspended.*Suspended from review.*30 +lower.*canarygate recall a.*--force/s),
  });

  gateway.provider.set('a', honest);
  await round();
  await eventually(async () => expect(await sample()).toMatchObject({ asked: 30, same: 30 }));
  expect(await promote()).toMatchObject({ status: 200, body: { status: 'active', weight: 1 } });
  await bugs.warm(gateway, 30);
  expect((await gateway.state()).models.a.status).toBe('active');
});

test('a promotion brings back no stored answer, and an unmended model is suspended again unless it is relearnt', async () => {
  const gateway = await startGateway(THREE, { seed: 7 });
  const { app } = gateway.service;
  const source = { model: 'a', endpoint: app.registry.upstreams.get('a')!.endpoint, at: new Date().toISOString() };
  await transact(app.store, (tx) => tx.put(resolutions, 'item', { answer: {}, choices: [], source }));
  expect(await releasable(app, 'item')).toBeDefined();
  const bugs = await suspendQuickly(gateway);
  await gateway.post('/promote', { model: 'a', reason: 'A guess.', force: true });
  expect(await releasable(app, 'item')).toBeUndefined();
  await bugs.untilSuspended(gateway);
  await gateway.post('/promote', { model: 'a', reason: 'It is meant to.', force: true, relearn: true });
  await bugs.warm(gateway, 250);
  expect((await gateway.state()).models.a.status).toBe('active');
  expect((await gateway.get('/models/a/recall')).body.halts).toMatchObject([{ route: 'review' }, { route: 'review' }]);
});

test('replies that a replica counted before it knew of a promotion do not undo it', async () => {
  const gateway = await startGateway(THREE, { seed: 7 });
  const { app } = gateway.service;
  const latest = new Map<string, any>();
  app.events.on('judged', (event) => latest.set(event.upstream.model.name, event));
  await suspendQuickly(gateway);
  await app.drift.flush();
  await gateway.post('/promote', { model: 'a', reason: 'It is mended.', force: true });
  for (let late = 0; late < 30; late++) for (const judged of [...latest.values()]) app.events.emit('judged', judged);
  await app.drift.flush();
  expect((await gateway.state()).models.a.status).toBe('active');
});

test('a model that falls while Redis is full is suspended, though it was promoted just before', async () => {
  const gateway = await startGateway(THREE, { seed: 7, store: 'redis' });
  const bugs = await suspendQuickly(gateway);
  await gateway.service.app.drift.flush();
  await (gateway.store as TestRedis).send('CONFIG', 'SET', 'maxmemory', 1);
  await gateway.post('/promote', { model: 'a', reason: 'A guess.', force: true });
  expect((await gateway.state()).models.a.status).toBe('active');
  await bugs.untilSuspended(gateway);
  expect((await gateway.state()).models.a.status).toBe('suspended');
});
