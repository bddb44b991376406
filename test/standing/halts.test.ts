import { describe, expect, test } from 'vitest';
import { type Behaviour, competent, downgrading, failing, offContract } from '../../src/demo/behaviours.ts';
import { eventually, startGateway } from '../support/gateway.ts';
import { STORE_KINDS } from '../support/stores.ts';

const promotion = { model: 'a', reason: 'the provider rolled back' };

/** A model whose live calls wait until the test lets them go. */
function gatedModel() {
  const waiting: (() => void)[] = [];
  const behaviour: Behaviour = async (call) => {
    if (call.kind === 'live') await new Promise<void>((resolve) => waiting.push(resolve));
    return competent(call);
  };
  return { behaviour, waiting };
}

describe.each(STORE_KINDS)('on the %s store', (store) => {
  test('a reply in flight when another replica halts its model is not released', async () => {
    const { behaviour, waiting } = gatedModel();
    const settings = { routes: { review: { models: ['a'], fallback: ['b'] } } };
    const gateway = await startGateway({ a: behaviour, b: competent }, { store, settings });
    const other = await gateway.replica();
    const pending = gateway.chat();
    await eventually(() => expect(waiting).toHaveLength(1));
    await other.post('/halt', { model: 'a', reason: 'suspicious' });
    waiting[0]!();
    expect((await pending).headers.get('x-canarygate-model')).toBe('b');
  });

  test('clean runs do not lift a halt; a promotion after one does, at weight 1', async () => {
    const gateway = await startGateway({ a: downgrading }, { store });
    const refused = await gateway.post('/promote', promotion);
    expect(refused.status).toBe(409);
    expect(refused.body.error.evidence).toMatchObject({
      halt: { cause: 'below_floor' },
      runs: [{ verdict: 'below_floor' }],
    });

    gateway.provider.set('a', competent);
    for (const _ of [1, 2])
      expect((await gateway.post('/canary')).body.runs[0]).toMatchObject({ verdict: 'clean', halted: true, weight: 0 });
    expect((await gateway.chat()).status).toBe(503);

    expect((await gateway.post('/promote', promotion)).body).toMatchObject({ status: 'active', weight: 1, strikes: 0 });
    expect((await gateway.chat()).status).toBe(200);
    expect((await gateway.get('/audit')).body.items[0]).toMatchObject({
      action: 'promote',
      by: 'on-call',
      subject: 'a',
      reason: promotion.reason,
    });
  });
});

test('a clean run from before the halt does not back a promotion, but force does', async () => {
  const gateway = await startGateway({ a: competent });
  await gateway.post('/halt', { model: 'a', reason: 'PRIVATE NOTE' });
  expect(JSON.stringify(await gateway.state())).not.toContain('PRIVATE NOTE');
  expect((await gateway.post('/promote', promotion)).body.error.message).toContain(
    'no clean run that started after the halt',
  );
  expect((await gateway.post('/promote', { ...promotion, force: true })).body.status).toBe('active');
  expect((await gateway.get('/audit')).body.items[0].action).toBe('force_promote');
  expect((await gateway.post('/promote', promotion)).body.error.code).toBe('already_active');
});

test('a clean run that began before the halt and ended after it does not back a promotion', async () => {
  const gateway = await startGateway({ a: competent });
  let halting: Promise<unknown> | undefined;
  gateway.provider.set('a', async (call) => {
    halting ??= gateway.post('/halt', { model: 'a', reason: 'mid-run' });
    await halting;
    return competent(call);
  });
  expect((await gateway.post('/canary')).body.runs[0]).toMatchObject({ verdict: 'clean', halted: true });
  expect((await gateway.post('/promote', promotion)).status).toBe(409);
});

test('an outage after a clean run leaves that run as the latest conclusive one, and a failure does not', async () => {
  const gateway = await startGateway({ a: downgrading, b: downgrading });
  for (const [model, later] of [
    ['a', failing(401)],
    ['b', offContract],
  ] as const) {
    for (const behaviour of [competent, later]) {
      gateway.provider.set(model, behaviour);
      await gateway.post('/canary', { model });
    }
  }
  expect((await gateway.post('/promote', promotion)).status).toBe(200);
  expect((await gateway.post('/promote', { ...promotion, model: 'b' })).status).toBe(409);
});

test('force admits an unproven model', async () => {
  const gateway = await startGateway({ a: (call) => (call.kind === 'fixture' ? failing(400)(call) : competent(call)) });
  expect((await gateway.post('/promote', promotion)).status).toBe(409);
  await gateway.post('/promote', { ...promotion, force: true });
  expect((await gateway.chat()).status).toBe(200);
});

test('no rename, second name, respelt URL, new id, new params or spell out of the config lifts a halt', async () => {
  const gateway = await startGateway({ a: competent, b: competent });
  await gateway.post('/halt', { model: 'a', reason: 'suspicious' });
  await gateway.close();
  const respelt = `${gateway.provider.baseUrl.replace('127.0.0.1', 'LOCALHOST')}/`;
  const edits: [Record<string, unknown>, string[], string[]][] = [
    [{}, ['b'], []],
    [{ models: { renamed: { id: 'a' } } }, ['renamed', 'b'], ['renamed']],
    [{ models: { twin: { id: 'a' } } }, ['a', 'twin'], ['a', 'twin']],
    [{ models: { other: { id: 'a' } }, providers: { sim: { baseUrl: respelt } } }, ['other'], ['other']],
    [{ models: { a: { id: 'b' } } }, ['a'], ['a']],
    [{ models: { a: { params: { top_p: 0.5 } } } }, ['a'], ['a']],
    [{ routes: { chat: { models: ['a'], contract: 'none' } } }, ['a'], ['a']],
  ];
  for (const [settings, names, halted] of edits) {
    const edited = await gateway.replica(settings, names);
    const { models } = await edited.settled();
    expect(names.filter((name) => models[name].halted)).toEqual(halted);
    expect((await edited.chat()).status).toBe(halted.length === names.length ? 503 : 200);
    await edited.close();
  }
  expect(gateway.liveCalls('a')).toEqual([]);
});

test('a changed prompt or params starts proof and weight over, while an old replica keeps its own', async () => {
  const gateway = await startGateway({ a: competent });
  await gateway.post('/canary');
  gateway.provider.set('a', (call) =>
    call.body.top_p || call.prompt.startsWith('NEW') ? failing(400)(call) : competent(call),
  );
  for (const change of [
    { models: { a: { params: { top_p: 0.5 } } } },
    { routes: { review: { models: ['a'], prompt: { user: 'NEW {{path}} {{diff}}' } } } },
  ]) {
    const changed = await gateway.replica(change);
    expect((await changed.settled()).models.a).toMatchObject({ status: 'unproven', weight: 1 });
    expect((await changed.get('/models/a')).body.runs.at(-1)).toMatchObject({ trigger: 'first', verdict: 'clean' });
    await changed.close();
  }
  expect((await gateway.state()).models.a).toMatchObject({ status: 'active', weight: 3 });
});
