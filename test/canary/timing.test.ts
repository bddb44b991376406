import { expect, test, vi } from 'vitest';
import { competent, downgrading, failing } from '../../src/demo/behaviours.ts';
import { StoreUnavailable } from '../../src/store/store.ts';
import { withFingerprint } from '../support/behaviours.ts';
import { eventually, startGateway } from '../support/gateway.ts';

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const settings = { canary: { retryAfter: '1ms', schedule: '0 0 29 2 *' } };
const empty = () => '';
const modelIs = (gateway, expected: object) =>
  eventually(async () => expect((await gateway.state()).models.a).toMatchObject(expected));
const runsOf = async (gateway) => (await gateway.get('/models/a')).body.runs;

/** One live request, and the run that it brings forward. */
async function trigger(gateway, runs: number) {
  await gateway.chat();
  gateway.advance(11 * MINUTE);
  await modelIs(gateway, { runs, running: null });
}

async function struckByTraffic() {
  const gateway = await startGateway({ a: competent }, { settings });
  gateway.provider.set('a', empty);
  await trigger(gateway, 2);
  await trigger(gateway, 3);
  await modelIs(gateway, { halted: false, strikes: 1, lastResult: { trigger: 'violation', contractFailures: 15 } });
  return gateway;
}

test.each([
  ['end', competent, { halted: false, strikes: 0 }],
  ['last', empty, { halted: true }],
])('empty replies under traffic that %s are judged by the run after confirmAfter', async (_, then, expected) => {
  const gateway = await struckByTraffic();
  gateway.provider.set('a', then);
  gateway.advance(50 * MINUTE);
  await modelIs(gateway, { ...expected, runs: 4, lastResult: { trigger: 'confirm' } });
});

test('a missed floor halts at once while a strike awaits its confirming run', async () => {
  const gateway = await struckByTraffic();
  await gateway.chat();
  gateway.provider.set('a', downgrading);
  gateway.advance(11 * MINUTE);
  await modelIs(gateway, { halted: true });
});

test('a clean run that live trouble brought forward earns no weight', async () => {
  const gateway = await startGateway({ a: (call) => (call.kind === 'live' ? '' : competent(call)) }, { settings });
  await trigger(gateway, 2);
  await modelIs(gateway, { weight: 2, lastResult: { trigger: 'violation', verdict: 'clean' } });
});

test('once a clock that ran 30 days ahead is corrected, the canary runs at once and then on schedule', async () => {
  const gateway = await startGateway({ a: competent });
  gateway.advance(30 * DAY);
  await modelIs(gateway, { runs: 2, running: null });
  await gateway.close();
  gateway.advance(-30 * DAY);
  const corrected = await gateway.replica();
  await modelIs(corrected, { runs: 3, running: null });
  const { nextRun, lastResult } = (await corrected.state()).models.a;
  expect(Date.parse(nextRun) - Date.now()).toBeLessThanOrEqual(DAY);
  const runs = await runsOf(corrected);
  expect([runs.length, runs[0].id]).toEqual([3, lastResult.id]);

  gateway.provider.set('a', withFingerprint('new'));
  await trigger({ ...corrected, advance: gateway.advance }, 4);
  gateway.provider.set('a', failing(503));
  gateway.advance(26 * 60 * MINUTE);
  await modelIs(corrected, { overdue: true });
});

test('a trigger that is raised while the write of another fails is kept', async () => {
  const gateway = await startGateway({ a: competent }, { settings });
  const { registry } = gateway.service.app;
  const edit = vi.spyOn(registry, 'edit').mockImplementationOnce(async () => {
    gateway.provider.set('a', empty);
    await gateway.chat();
    gateway.provider.set('a', competent);
    throw new StoreUnavailable('The write failed.');
  });
  gateway.provider.set('a', withFingerprint('new'));
  await gateway.chat();
  await eventually(async () => {
    const { raised } = (await registry.snapshot()).models.get('a')!.canaryState;
    expect(raised.map(({ kind }) => kind).sort()).toEqual(['fingerprint', 'violation']);
  });
  expect(edit.mock.calls.length).toBeGreaterThan(1);
});

test('an outage leaves its first run and its latest in the history', async () => {
  const gateway = await startGateway({ a: competent }, { settings });
  gateway.provider.set('a', failing(401));
  await gateway.post('/canary');
  await eventually(async () => expect((await gateway.state()).models.a.runs).toBeGreaterThan(5));
  expect((await runsOf(gateway)).map(({ trigger }) => trigger)).toEqual(['ask_again', 'manual', 'first']);
});

test('the history keeps the latest 200 runs', async () => {
  const gateway = await startGateway({ a: competent }, { settings });
  const { store } = gateway.service.app;
  const [first] = await runsOf(gateway);
  const ids = Array.from({ length: 220 }, (_, index) => `000${1000 + index}`);
  const writes = ids.map((id) => ({
    kind: 'put' as const,
    table: 'runs:a',
    id,
    value: JSON.stringify({ ...first, id }),
  }));
  await store.commit({ checks: [], writes });
  await gateway.post('/canary');
  expect(await store.count('runs:a')).toBe(200);
  expect((await runsOf(gateway)).slice(1, 3).map(({ id }) => id)).toEqual([first.id, ids.at(-1)]);
});
