import { describe, expect, test } from 'vitest';
import { competent, downgrading } from '../../src/demo/behaviours.ts';
import { fencing } from '../support/behaviours.ts';
import { eventually, startGateway } from '../support/gateway.ts';
import { STORE_KINDS } from '../support/stores.ts';

async function deliver(gateway, count: number) {
  const ids: string[] = [];
  while (ids.length < count) ids.push((await gateway.chat()).headers.get('x-request-id'));
  return ids;
}
const recalled = async (gateway, name = 'a') => (await gateway.get(`/models/${name}/recall`)).body;

describe.each(STORE_KINDS)('on the %s store', (store) => {
  test("the recall list has every replica's deliveries since the last clean run, and outlasts the promotion", async () => {
    const gateway = await startGateway({ a: competent }, { store });
    const other = await gateway.replica();
    await deliver(gateway, 3);
    gateway.advance(10);
    await gateway.post('/canary');
    gateway.provider.set('a', downgrading);
    const suspect = [...(await deliver(gateway, 4)), ...(await deliver(other, 4))].sort();
    await gateway.post('/canary');
    const ids = async () => (await recalled(gateway)).items.map(({ requestId }) => requestId).sort();
    await eventually(async () => expect(await ids()).toEqual(suspect));
    expect(await recalled(gateway)).toMatchObject({
      truncated: false,
      items: { 0: { client: 'anonymous', model: 'a', severity: 'low', path: 'src/users.js' } },
    });

    gateway.advance(60_000);
    gateway.provider.set('a', competent);
    await gateway.post('/canary');
    await gateway.post('/promote', { model: 'a', reason: 'mended' });
    await deliver(gateway, 2);
    expect(await ids()).toEqual(suspect);
  });

  test('the cap drops the oldest deliveries, and the recall list says so', async () => {
    const gateway = await startGateway({ a: competent }, { store, settings: { limits: { ledger: 20 } } });
    const early = await deliver(gateway, 15);
    expect(await recalled(gateway)).toMatchObject({ truncated: false, items: { length: 15 } });
    const all = [...early, ...(await deliver(gateway, 15))];
    const { truncated, items } = await recalled(gateway);
    expect(truncated).toBe(true);
    expect(items.length).toBeGreaterThanOrEqual(18);
    expect(items.map(({ requestId }) => requestId)).toEqual(all.slice(-20).slice(-items.length));
  });
});

test.each(['vendor/model:free', 'vendor%2Fmodel%3Afree'])(
  'a model with a slash in its name is found as %s',
  async (path) => {
    const gateway = await startGateway({ 'vendor/model:free': competent });
    await deliver(gateway, 1);
    expect((await gateway.get(`/models/${path}`)).body.model).toBe('vendor/model:free');
    expect((await recalled(gateway, path)).items).toHaveLength(1);
  },
);

test("tokens, cost and fences are summed over replicas and restarts, with the canary's spend apart", async () => {
  const gateway = await startGateway(
    { a: fencing },
    { settings: { models: { a: { price: { input: 2, output: 10 } } } } },
  );
  const { usage } = (await gateway.chat()).body;
  await gateway.close();
  const restarted = await gateway.replica();
  await restarted.chat();
  const { live, canary, delivered, fenced } = (await restarted.state()).models.a.traffic.total;
  expect({ delivered, fenced, live }).toMatchObject({
    delivered: 2,
    fenced: 2,
    live: { calls: 2, inputTokens: 2 * usage.prompt_tokens },
  });
  expect(live.cost).toBeCloseTo((2 * (usage.prompt_tokens * 2 + usage.completion_tokens * 10)) / 1e6, 10);
  expect(canary.calls).toBe(21);
  expect(canary.cost).toBeGreaterThan(live.cost);
});
