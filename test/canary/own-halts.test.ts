import { expect, test } from 'vitest';
import { competent, downgrading, offContract } from '../../src/demo/behaviours.ts';
import { halts } from '../../src/models/halts.ts';
import { advance } from '../../src/models/revision.ts';
import { transact } from '../../src/store/transaction.ts';
import { eventually, startGateway, uniqueRequest } from '../support/gateway.ts';
import { always, NEVER, runNow, SQL } from './models.ts';

const OWN = 'src/own.js';
const fixtures = [
  { id: 'own-sqli', path: OWN, diff: '+ db.query("SELECT * FROM t WHERE id = " + req.query.id);', floor: 'high' },
];
const settingsWith = (name = 'own') => ({
  canary: NEVER,
  routes: {
    review: { models: ['a'] },
    [name]: { models: ['a'], halts: 'own', fixtures },
    plain: { models: ['a'], halts: 'own', contract: 'none' },
  },
});
const start = () => startGateway({ a: competent }, { settings: settingsWith() });
const served = async (gateway, routes = ['review', 'own', 'plain']) => {
  const replies = await Promise.all(routes.map((model) => gateway.chat(uniqueRequest(undefined, { model }))));
  return routes.filter((_, index) => replies[index].status === 200);
};

test("a route with halts: own serves through another's halt, until its own fixture is missed or a person halts", async () => {
  const gateway = await start();
  gateway.provider.set('a', always(SQL));
  await runNow(gateway);
  expect(await served(gateway)).toEqual(['own', 'plain']);
  expect((await gateway.state()).models.a).toMatchObject({
    halted: true,
    routes: { own: { status: 'active', weight: 3 } },
  });

  gateway.advance(5000);
  await served(gateway, ['own']);
  gateway.provider.set('a', always(OWN));
  await runNow(gateway);
  gateway.provider.set('a', competent);
  await runNow(gateway);
  expect(await served(gateway)).toEqual(['plain']);
  expect((await gateway.get('/audit')).body.items.filter(({ action }) => action === 'halt')).toHaveLength(2);

  await gateway.post('/halt', { model: 'a', reason: 'Everywhere.' });
  expect(await served(gateway)).toEqual([]);
  await runNow(gateway);
  expect((await gateway.post('/promote', { model: 'a', reason: 'Fixed.' })).status).toBe(200);
  // The recall list goes on past the first halt, to the last route that was stopped.
  await eventually(async () => {
    const { items } = (await gateway.get('/models/a/recall')).body;
    expect(items.filter(({ route }) => route === 'own')).toHaveLength(2);
  });
  expect(await served(gateway)).toEqual(['review', 'own', 'plain']);
});

test("another route's strikes are not its strikes, and its own halt it", async () => {
  const gateway = await start();
  gateway.provider.set('a', always(SQL, offContract));
  await runNow(gateway);
  await runNow(gateway);
  expect((await gateway.state()).models.a.routes).toMatchObject({ review: { status: 'halted' }, own: { strikes: 0 } });
  gateway.provider.set('a', always(OWN, offContract));
  await runNow(gateway);
  expect(await served(gateway)).toEqual(['own', 'plain']);
  await runNow(gateway);
  expect(await served(gateway)).toEqual(['plain']);
});

test('its own miss halts the other routes too, and renaming it lifts nothing', async () => {
  const gateway = await start();
  gateway.provider.set('a', always(OWN, downgrading));
  await runNow(gateway);
  gateway.provider.set('a', competent);
  await gateway.reload(settingsWith('renamed'));
  await runNow(gateway);
  expect(await served(gateway, ['review', 'renamed', 'plain'])).toEqual(['plain']);
});

test('a store that is rolled back to a narrower halt gets the wider one back', async () => {
  const gateway = await start();
  const { store } = gateway.service.app;
  gateway.provider.set('a', always(SQL));
  await runNow(gateway);
  const narrow = await halts.all(store);
  await gateway.post('/halt', { model: 'a', reason: 'Everywhere.' });
  await transact(store, async (tx) => {
    for (const [key, halt] of narrow) tx.put(halts, key, halt);
    await advance(tx);
  });
  expect(await served(gateway)).toEqual([]);
  await eventually(async () => expect((await halts.get(store, 'name:a'))?.missed).toBeUndefined());
});
