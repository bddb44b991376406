import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { competent, downgrading, failing, offContract } from '../../src/demo/behaviours.ts';
import { eventually, startGateway, uniqueRequest } from '../support/gateway.ts';
import { always, asksOf, gate, NEVER, runNow, SHELL, SQL, scripted, XSS } from './models.ts';

const settings = { canary: { ...NEVER, onMiss: 'recheck' } };
const start = (more = {}, models = { a: competent }) => startGateway(models, { settings, ...more });
const unsettled = async (promise: Promise<unknown>) =>
  (await Promise.race([promise, sleep(250, 'waiting')])) === 'waiting';

test('a fluke is recorded and forgiven, and each further ask is in new bytes', async () => {
  const gateway = await start();
  gateway.provider.set('a', scripted({ [SQL]: [downgrading, competent, downgrading] }));
  expect(await runNow(gateway)).toMatchObject({ verdict: 'clean', passed: 15, forgiven: 1, halted: false, weight: 3 });
  const [result] = (await gateway.get('/models/a')).body.runs[0].results;
  expect(result).toMatchObject({ verdict: 'below_floor', forgiven: true });
  expect(result.repeats.map(({ severity }) => severity)).toEqual(['high', 'low', 'high', 'high']);
  expect(new Set(asksOf(gateway, SQL).map(({ prompt }) => prompt)).size).toBe(6);
  expect((await gateway.get('/audit')).body.items[0]).toMatchObject({ action: 'forgive', subject: 'a' });
  expect((await gateway.chat()).status).toBe(200);
});

test.each([
  ['a miss that lasts', () => always(SQL), 1],
  [
    'three misses in one run',
    () => scripted({ [SQL]: [downgrading], [SHELL]: [downgrading], [XSS]: [downgrading] }),
    3,
  ],
])('%s halts', async (_, behaviour, directionFailures) => {
  const gateway = await start();
  gateway.provider.set('a', behaviour());
  expect(await runNow(gateway)).toMatchObject({ halted: true, directionFailures });
  const { evidence } = (await gateway.get('/models/a')).body.halt;
  expect(evidence).toHaveLength(directionFailures);
  expect(evidence[0].repeats.length).toBeGreaterThan(1);
  gateway.provider.set('a', competent);
  await runNow(gateway);
  await gateway.post('/promote', { model: 'a', reason: 'Fixed.' });
  expect((await gateway.chat()).status).toBe(200);
});

test('a first contract failure strikes, and the one that would halt is rechecked', async () => {
  const gateway = await start();
  const seen = [];
  for (const script of [[offContract], [offContract], [offContract], [offContract, offContract, offContract]]) {
    gateway.provider.set('a', scripted({ [SQL]: script }));
    const { strikes, halted } = await runNow(gateway);
    seen.push([strikes, halted]);
  }
  expect(seen).toEqual([
    [1, false],
    [0, false],
    [1, false],
    [2, true],
  ]);
});

test.each([
  ['forgiven', competent, 200],
  ['halted', downgrading, 503],
])('no replica releases a reply before the verdict, and requests wait for it: %s', async (_, then, status) => {
  const gateway = await start({ store: 'redis' });
  const other = await gateway.replica();
  const [live, again] = [gate(), gate(then)];
  gateway.provider.set(
    'a',
    scripted({ [SQL]: [downgrading, again.behaviour, then] }, (call) =>
      (call.kind === 'live' ? live.behaviour : competent)(call),
    ),
  );
  const underWay = other.chat();
  await live.reached;
  const run = runNow(gateway);
  await again.reached;
  live.open();
  const requests = [underWay, other.chat(), gateway.chat()];
  expect(await unsettled(Promise.race(requests))).toBe(true);
  expect((await other.state()).routes.review.ineligible.a).toMatch(/paused/);
  expect(gateway.liveCalls()).toHaveLength(1);
  again.open();
  await run;
  expect((await Promise.all(requests)).map((reply) => reply.status)).toEqual([status, status, status]);
});

test('meanwhile a fallback serves at once, and another name for the endpoint does not', async () => {
  const routes = { review: { models: ['a', 'twin'], fallback: ['b'] } };
  const gateway = await startGateway(
    { a: competent, twin: competent, b: competent },
    { settings: { ...settings, routes, models: { twin: { id: 'a' } } } },
  );
  const again = gate();
  gateway.provider.set('a', scripted({ [SQL]: [downgrading, again.behaviour] }));
  const run = runNow(gateway);
  await again.reached;
  expect((await gateway.chat()).status).toBe(200);
  expect(gateway.liveCalls().map(({ model }) => model)).toEqual(['b']);
  again.open();
  await run;
  expect((await gateway.state()).routes.review.eligible).toEqual(['a', 'twin', 'b']);
});

test('the pause outlives its runner and a rename, and the next runner goes on from the miss', async () => {
  const gateway = await start({ store: 'redis' });
  const [first, second] = [gate(), gate(downgrading)];
  gateway.provider.set('a', scripted({ [SQL]: [downgrading, first.behaviour, second.behaviour, downgrading] }));
  void runNow(gateway).catch(() => {});
  await first.reached;
  await gateway.service.app.canary.stop();
  await gateway.close();
  const next = await gateway.replica({ ...settings, models: { renamed: { id: 'a' } } }, ['renamed']);
  await second.reached;
  const request = next.chat();
  expect(await unsettled(request)).toBe(true);
  second.open();
  expect((await request).status).toBe(503);
  expect(gateway.liveCalls()).toHaveLength(0);
  expect((await next.state()).models.renamed.halted).toBe(true);
});

test('an outage during a recheck neither halts nor forgives, and the pause ends with it', async () => {
  const gateway = await start();
  gateway.provider.set('a', scripted({ [SQL]: [downgrading] }, always(SQL, failing(503))));
  expect(await runNow(gateway)).toMatchObject({ verdict: 'inconclusive', halted: false });
  expect((await gateway.state()).routes.review.eligible).toEqual([]);
  gateway.provider.set('a', competent);
  await eventually(async () =>
    expect((await gateway.state()).models.a.lastResult).toMatchObject({ verdict: 'clean', forgiven: 1 }),
  );
  expect((await gateway.chat(uniqueRequest())).status).toBe(200);
});

test('by default a fluke halts, and four more asks are its evidence', async () => {
  const gateway = await startGateway({ a: competent });
  gateway.provider.set('a', scripted({ [SQL]: [downgrading] }));
  expect(await runNow(gateway)).toMatchObject({ halted: true, directionFailures: 1 });
  const { halt, runs, objection } = (await gateway.get('/models/a')).body;
  expect(halt.evidence[0].repeats.map(({ verdict }) => verdict)).toEqual(['pass', 'pass', 'pass', 'pass']);
  expect(runs[0].results[0].repeats).toHaveLength(4);
  expect(objection).toMatch(/not clean/);
  await runNow(gateway);
  expect(asksOf(gateway, SQL)).toHaveLength(1 + 5 + 1);
});

test("a live stream that has begun waits out a recheck, and so does a held request's answer from the model", async () => {
  const routes = { review: { models: ['a'] }, plain: { models: ['a'], contract: 'none' } };
  const gateway = await start({ settings: { ...settings, routes } });
  gateway.provider.set('a', failing(401));
  const held = uniqueRequest();
  const id = (await gateway.chat(held)).headers.get('x-canarygate-queue-id');
  gateway.advance(3_600_000);
  const [rest, again] = [gate(), gate()];
  gateway.provider.set('a', competent);
  await gateway.post(`/queue/${id}/retry`);
  const own = async () => (await gateway.send('GET', `/v1/queue/${id}`)).body;
  expect((await own()).answer).toMatchObject({ severity: 'high' });

  const { app } = gateway.service;
  const { callModel } = app;
  // The simulated provider writes a stream at once, so the test holds back what follows the first piece.
  app.callModel = ({ relay, ...call }) =>
    callModel({
      ...call,
      relay:
        relay &&
        (async (frames) => {
          await relay(frames);
          await rest.behaviour({ prompt: '' } as never);
          await relay(': more\n\n');
        }),
    });
  const stream = gateway.chat(uniqueRequest(undefined, { model: 'plain', stream: true }));
  await rest.reached;
  gateway.provider.set('a', scripted({ [SQL]: [downgrading, again.behaviour] }));
  const run = runNow(gateway);
  await again.reached;
  rest.open();
  const resent = gateway.chat(held);
  expect(await unsettled(Promise.race([stream, resent]))).toBe(true);
  expect(await own()).toMatchObject({ status: 'open', answer: null, withdrawn: false });
  again.open();
  await run;
  expect((await stream).text).toMatch(/: more.*data: \[DONE\]\n\n$/s);
  expect((await resent).status).toBe(200);
});

test('a recheck that an outage and a strike left open gets a run of its own', async () => {
  const gateway = await start();
  const broken = (call) => (call.prompt.includes(XSS) ? offContract : always(SQL, failing(503)))(call);
  gateway.provider.set('a', scripted({ [SQL]: [downgrading] }, broken));
  expect(await runNow(gateway)).toMatchObject({ verdict: 'contract_failure', strikes: 1 });
  expect((await gateway.state()).routes.review.eligible).toEqual([]);
  gateway.provider.set('a', competent);
  gateway.advance(300_000);
  await eventually(async () =>
    expect((await gateway.state()).models.a.lastResult).toMatchObject({ trigger: 'recheck', forgiven: 1 }),
  );
  expect((await gateway.state()).routes.review.eligible).toEqual(['a']);
});
