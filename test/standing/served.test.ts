import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { type Behaviour, competent, downgrading, failing, offContract } from '../../src/demo/behaviours.ts';
import { haltKeys, historyOf } from '../../src/models/halts.ts';
import { bindingStates } from '../../src/models/records.ts';
import { openStore } from '../../src/store/open.ts';
import { Table } from '../../src/store/table.ts';
import { transact } from '../../src/store/transaction.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { eventually, SQL_INJECTION, scratchFolder, settingsFor, startGateway } from '../support/gateway.ts';
import { runCli } from '../support/process.ts';

const BLATANT = { id: 'blatant', floor: 'high', path: 'src/users.js', diff: SQL_INJECTION };
const HARMLESS = { id: 'harmless', floor: 'high', path: 'README.md', diff: '+ A typo is fixed.' };
const route = (more: object = {}) => ({ models: ['a'], fixtures: [BLATANT], ...more });
const SERVING = { routes: { review: route() } };
const NEW_PROMPT = { prompt: { user: 'NEW {{path}} {{diff}}' } };
const onNewPrompt =
  (bad: Behaviour): Behaviour =>
  (call) =>
    call.prompt.includes('NEW ') ? bad(call) : competent(call);

/** `canarygate canary --config FILE` on a gateway's store. */
function canaryWith(gateway, settings: object) {
  const cwd = scratchFolder();
  const all = settingsFor(gateway.provider.baseUrl, ['a'], { ...settings, store: { dir: gateway.store.config.dir } });
  writeFileSync(join(cwd, 'new.yaml'), JSON.stringify(all));
  return runCli(['canary', '--config', 'new.yaml'], { cwd });
}
const standing = async (gateway, name = 'a') => (await gateway.state()).models[name];

test.each([
  ['a prompt that misses a floor', { review: route(NEW_PROMPT) }, downgrading, 1],
  ['a prompt that breaks the contract, twice', { review: route(NEW_PROMPT) }, offContract, 2],
  ['a fixture whose floor is wrong', { review: route({ fixtures: [BLATANT, HARMLESS] }) }, competent, 1],
  ['a second route with a bad prompt', { review: route({ default: true }), more: route(NEW_PROMPT) }, downgrading, 1],
])('a configuration that never served bars only itself: %s', async (_, routes, bad, times) => {
  const gateway = await startGateway({ a: onNewPrompt(bad) }, { settings: SERVING });
  for (let run = 0; run < times; run++) {
    const { code, stdout, stderr } = await canaryWith(gateway, { routes });
    expect(stderr).toContain('no gateway has served');
    expect([code, JSON.parse(stdout)]).toMatchObject([1, { status: 'unproven', halted: false }]);
  }
  expect(await standing(gateway)).toMatchObject({ status: 'active', strikes: 0 });
  expect((await gateway.chat()).status).toBe(200);
  expect((await gateway.get('/audit')).body.items).toEqual([]);

  await gateway.reload({ routes });
  expect((await standing(gateway)).status).toBe('unproven');
});

test('a clean run lifts the bar, and the configuration then serves at once', async () => {
  const gateway = await startGateway({ a: onNewPrompt(downgrading) }, { settings: SERVING });
  const next = { routes: { review: route(NEW_PROMPT) } };
  expect((await canaryWith(gateway, next)).code).toBe(1);
  gateway.provider.set('a', competent);
  expect((await canaryWith(gateway, next)).code).toBe(0);
  await gateway.reload(next);
  expect((await standing(gateway)).status).toBe('active');
});

test.each([
  ['the configuration that serves', SERVING],
  ['a new one that asks the same fixture', { routes: { review: route({ fixtures: [BLATANT, HARMLESS] }) } }],
])('a miss of a fixture that the gateway asks halts, under %s', async (_, settings) => {
  const gateway = await startGateway({ a: competent }, { settings: SERVING });
  gateway.provider.set('a', downgrading);
  expect((await canaryWith(gateway, settings)).code).toBe(1);
  expect((await gateway.get('/models/a')).body.halt.evidence).toMatchObject([{ fixture: 'blatant' }]);
});

test('a route that is given fixtures has no proof until they are answered', async () => {
  const routes = (fixtures: unknown) => ({
    routes: { review: route({ default: true }), bare: route({ ...NEW_PROMPT, fixtures }) },
  });
  const gateway = await startGateway({ a: onNewPrompt(failing(400)) }, { settings: routes('none') });
  await gateway.reload(routes([BLATANT]));
  expect((await gateway.settled()).models.a.routes).toMatchObject({
    review: { status: 'active' },
    bare: { status: 'unproven', weight: 1 },
  });
  gateway.provider.set('a', competent);
  await gateway.post('/canary');
  expect((await standing(gateway)).routes.bare.status).toBe('active');
});

test('a promotion on a route with no fixtures is no proof for fixtures that come later', async () => {
  const gateway = await startGateway(
    { a: competent },
    { settings: { routes: { review: route({ fixtures: 'none' }) } } },
  );
  await gateway.post('/halt', { model: 'a', reason: 'A drill.' });
  await gateway.post('/promote', { model: 'a', reason: 'It is over.', force: true });
  gateway.provider.set('a', failing(400));
  await gateway.reload(SERVING);
  expect((await standing(gateway)).status).toBe('unproven');
});

test.each(['name', 'path'])(
  'a halt follows a model whose name and URL path change in turn, the %s first',
  async (first) => {
    const gateway = await startGateway({ a: competent });
    await gateway.post('/halt', { model: 'a', reason: 'suspicious' });
    const moved = { providers: { sim: { baseUrl: `${gateway.provider.baseUrl}/other` } } };
    const renamed = { models: { b: { id: 'a' } } };
    await (first === 'name' ? gateway.reload(renamed, ['b']) : gateway.reload(moved));
    await gateway.reload({ ...renamed, ...moved }, ['b']);
    expect((await standing(gateway, 'b')).status).toBe('halted');
  },
);

test('a promotion under a new name holds, though a replica still has the old one', async () => {
  const old = await startGateway({ a: competent });
  await old.post('/halt', { model: 'a', reason: 'suspicious' });
  const renamed = await old.replica({ models: { b: { id: 'a' } } }, ['b']);
  await renamed.settled();
  await renamed.post('/promote', { model: 'b', reason: 'mended', force: true });
  await old.reload({});
  await eventually(async () =>
    expect([(await standing(old)).status, (await standing(renamed, 'b')).status]).toEqual(['active', 'active']),
  );
});

test("a halted name that is pointed at another model's endpoint does not halt that model", async () => {
  const gateway = await startGateway({ a: competent, b: competent });
  await gateway.post('/halt', { model: 'a', reason: 'suspicious' });
  await gateway.reload({ models: { a: { id: 'b' } } });
  expect((await gateway.state()).models).toMatchObject({ a: { halted: true }, b: { halted: false } });
});

/** Takes out of a stopped gateway's store what the first release did not write. */
async function asFirstReleaseLeftIt(gateway) {
  await gateway.close();
  const store = await openStore(gateway.store.config, silentLog);
  await transact(store, async (tx) => {
    for (const name of [
      'served-questions',
      ...haltKeys(gateway.service.app.registry.upstreams.get('a')).map((key) => historyOf(key).name),
    ]) {
      const table = new Table(name);
      for (const id of (await table.all(store)).keys()) tx.delete(table, id);
    }
    for (const [key, { answered: _, barred: __, ...record }] of await bindingStates.all(store))
      tx.put(bindingStates, key, record);
  });
  await store.close();
}

describe('on a store of the first release', () => {
  test('a new prompt bars only itself, and the configuration with proof halts', async () => {
    const gateway = await startGateway({ a: competent }, { settings: SERVING });
    await gateway.chat();
    await asFirstReleaseLeftIt(gateway);
    gateway.provider.set('a', downgrading);
    expect(JSON.parse((await canaryWith(gateway, { routes: { review: route(NEW_PROMPT) } })).stdout).halted).toBe(
      false,
    );
    expect(JSON.parse((await canaryWith(gateway, SERVING)).stdout).halted).toBe(true);
  });

  test('the last halt keeps its recall list after the next, and a route with no fixtures has no proof', async () => {
    const gateway = await startGateway(
      { a: competent },
      { settings: { routes: { review: route({ fixtures: 'none' }) } } },
    );
    await gateway.post('/halt', { model: 'a', reason: 'first' });
    await gateway.post('/promote', { model: 'a', reason: 'mended', force: true });
    await asFirstReleaseLeftIt(gateway);
    const upgraded = await gateway.replica();
    gateway.provider.set('a', failing(400));
    await upgraded.reload({ routes: { review: route({ fixtures: 'none' }) } });
    await upgraded.reload(SERVING);
    expect((await standing(upgraded)).status).toBe('unproven');
    await upgraded.post('/halt', { model: 'a', reason: 'second' });
    expect((await upgraded.get('/models/a/recall')).body.halts).toMatchObject([
      { reason: 'second' },
      { reason: 'first' },
    ]);
  });
});
