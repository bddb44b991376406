import { once } from 'node:events';
import { expect, test } from 'vitest';
import { type Behaviour, competent, downgrading, failing, offContract } from '../../src/demo/behaviours.ts';
import { MAX_WAITING } from '../../src/fixtures/proposals.ts';
import { BACKLOG_LIMITS } from '../../src/report/backlog.ts';
import { DIALECTS, speak } from '../apis/dialects.ts';
import { operatorOf } from '../cli/shell.ts';
import { eventually, SQL_INJECTION, startGateway, uniqueRequest } from '../support/gateway.ts';

const HARMLESS = 'file: README.md\n\n+ A better sentence.';
const silent: Behaviour = async ({ signal }) => {
  await once(signal, 'abort');
  return '';
};

async function start(shadows: Record<string, Behaviour>, { shadow, route, ...more }: Record<string, any> = {}) {
  const review = { models: ['a'], fixtures: 'none', shadow: { models: Object.keys(shadows), ...shadow }, ...route };
  const settings = { canary: { probes: 'off' }, ...more, routes: { review, ...more.routes } };
  const gateway = await startGateway({ a: competent, ...shadows }, { settings, settle: false, seed: 1 });
  const report = async () => (await gateway.get('/routes/review/report')).body;
  const traffic = async (count: number, content: (index: number) => string = () => SQL_INJECTION) => {
    for (let index = 0; index < count; index++) {
      const { status, headers } = await gateway.chat(uniqueRequest(content(index)));
      expect([status, headers.get('x-canarygate-model')]).toEqual([200, 'a']);
    }
  };
  const compared = (expected: object) =>
    eventually(async () => expect((await report()).shadow).toMatchObject(expected));
  return { ...gateway, report, traffic, compared };
}

test('shadows are judged and compared with the delivered reply, and none is delivered, held or struck', async () => {
  const alarmed: Behaviour = (call) => competent(call).replace('"low"', '"high"');
  const models = { low: { price: { input: 1000, output: 0 } } };
  const gateway = await start({ twin: competent, low: downgrading, broken: offContract, alarmed }, { models });
  await gateway.traffic(16, (index) => (index % 2 ? SQL_INJECTION : HARMLESS));
  await gateway.compared({
    twin: { asked: 16, same: 16, findings: 8, agreedSevere: 8, verdict: 'too_little_data' },
    low: { asked: 16, lower: 8, same: 8, higher: 0, verdict: 'worse' },
    broken: { asked: 16, violations: 16, codes: { 'enum:severity': 16 }, verdict: 'worse' },
    alarmed: { asked: 16, higher: 8, same: 8, verdict: 'rates_higher' },
  });
  const { low } = (await gateway.report()).shadow;
  expect(Math.min(low.cost, low.latencyMs)).toBeGreaterThan(0);
  expect(low.examples[0]).toMatchObject({
    kind: 'lower',
    severity: 'low',
    delivered: { model: 'a', severity: 'high' },
  });
  const state = await gateway.state();
  expect([state.queue.open, state.models.broken.strikes, state.models.broken.halted]).toEqual([0, 0, false]);
  expect((await gateway.get('/fixtures')).body.items).toEqual([]);
});

test("a shadow does not stand in when the route's own model breaks the contract or is down", async () => {
  const gateway = await start({ b: competent });
  gateway.provider.set('a', offContract);
  expect((await gateway.chat()).body.error.reason).toBe('violation');
  gateway.provider.set('a', failing(401));
  expect((await gateway.chat()).body.error.reason).toBe('unreachable');
  await gateway.compared({ b: { asked: 1, violations: 0, liveViolations: 1 } });
});

test.each(DIALECTS)('a shadow gets the same request in $name, on a route that observes too', async (dialect) => {
  const gateway = await start({ b: downgrading }, { route: { mode: 'observe' } });
  for (const stream of [false, true]) {
    const { said } = await speak(gateway, dialect)('review', undefined, { stream });
    expect(said?.text).toContain('"high"');
  }
  await gateway.compared({ b: { asked: 2, lower: 2 } });
  const asked = (model: string) => gateway.liveCalls(model).map(({ api, body }) => [api, { ...body, model: '' }]);
  expect(asked('b')).toEqual(expect.arrayContaining(asked('a')));
});

test('only the sample is copied, and nothing goes to a halted shadow', async () => {
  const gateway = await start({ b: competent, halted: competent }, { shadow: { sample: 0.25 } });
  await gateway.post('/halt', { model: 'halted', reason: 'Not this provider' });
  await gateway.traffic(60);
  await eventually(async () => {
    const { b, halted } = (await gateway.report()).shadow;
    expect(b.asked).toBeGreaterThan(5);
    expect(b.asked).toBeLessThan(26);
    expect([halted.asked, halted.skipped]).toEqual([0, b.asked]);
  });
});

test('a shadow that never answers holds up no request and no other shadow, and its backlog is bounded', async () => {
  const gateway = await start({ stuck: silent, b: competent });
  await Promise.all([1, 2, 3, 4].map(() => gateway.traffic(BACKLOG_LIMITS.requests / 4 + 1)));
  await gateway.compared({ stuck: { asked: 0, skipped: 4 }, b: { asked: BACKLOG_LIMITS.requests + 4 } });
  expect(gateway.liveCalls('stuck')).toHaveLength(BACKLOG_LIMITS.calls);
});

test('its backlog is bounded in bytes too', async () => {
  const gateway = await start({ stuck: silent });
  const padding = 'x'.repeat(BACKLOG_LIMITS.bytes / 3);
  for (let sent = 0; sent < 3; sent++) await gateway.chat(uniqueRequest(undefined, { padding }));
  await gateway.compared({ stuck: { skipped: 1 } });
});

test("a shadow's faults open no circuit on a route that it serves, and its Retry-After binds only shadow calls", async () => {
  const gateway = await start({ b: failing(500) }, { routes: { other: { models: ['b'], fixtures: 'none' } } });
  await gateway.traffic(12);
  await gateway.compared({ b: { asked: 12, faults: 12, violations: 0 } });
  gateway.provider.set('b', () => ({ kind: 'error', status: 429, headers: { 'retry-after': '600' } }));
  await gateway.traffic(1);
  await gateway.compared({ b: { faults: 13 } });
  gateway.provider.set('b', competent);
  await gateway.traffic(2);
  await gateway.compared({ b: { asked: 13, skipped: 2 } });
  expect((await gateway.chat(uniqueRequest(undefined, { model: 'other' }))).status).toBe(200);
});

test("live traffic keeps the whole of a provider's rpm, and a shadow there is asked only while half is free", async () => {
  const gateway = await start({ b: competent }, { providers: { sim: { rpm: 12 } }, timeouts: { total: '5s' } });
  await gateway.traffic(12);
  await eventually(async () => {
    const { asked, skipped } = (await gateway.report()).shadow.b;
    expect([asked, skipped]).toEqual([3, 9]);
  });
});

test("a shadow's canary run uses none of the rpm that live traffic has", async () => {
  const fixtures = ['a', 'b', 'c', 'd'].map((id) => ({ id, path: `${id}.js`, diff: '+// A comment.', floor: 'low' }));
  const route = { mode: 'observe', fixtures };
  const gateway = await start({ b: competent }, { route, providers: { sim: { rpm: 12 } }, timeouts: { total: '5s' } });
  await eventually(async () => expect((await gateway.state()).models.a.runs).toBe(1));
  expect(gateway.provider.calls.some(({ model }) => model === 'b')).toBe(true);
  await gateway.traffic(12 - fixtures.length);
});

test('a candidate whose canary run never ends keeps no live model waiting for its proof, on any replica', async () => {
  const gateway = await start({ stuck: silent }, { route: { fixtures: 'shipped' } });
  await gateway.traffic(2);
  gateway.provider.set('next', competent);
  const deployed = await gateway.replica({ routes: { review: { models: ['next'] } } }, ['next']);
  await eventually(async () => expect((await deployed.state()).routes.review.eligible).toEqual(['next']));
});

test('labels are compared where the contract has no severity', async () => {
  const schema = { type: 'object', required: ['label'], properties: { label: { enum: ['bug', 'billing'] } } };
  const gateway = await start({ b: () => '{"label":"billing"}' }, { route: { contract: { schema } } });
  gateway.provider.set('a', ({ prompt }) => JSON.stringify({ label: prompt }));
  await gateway.traffic(10, (index) => (index < 6 ? 'bug' : 'billing'));
  await gateway.compared({ b: { same: 4, different: 6, verdict: 'differs' } });
});

test('when asked, a few severe findings that two models agree on become advisory fixtures, each only once', async () => {
  const gateway = await start({ b: competent }, { shadow: { proposeFixtures: true } });
  const fixtures = async () => (await gateway.get('/fixtures')).body.items;
  const finding = (index: number) => `${SQL_INJECTION} // ${index}`;
  await gateway.traffic(3, (index) => (index === 0 ? HARMLESS : finding(0)));
  const [first] = await eventually(async () => {
    const proposed = {
      status: 'advisory',
      source: 'traffic',
      floor: 'high',
      subject: 'a and b agreed on src/users.js',
    };
    const items = await fixtures();
    expect(items).toMatchObject([proposed]);
    return items;
  });
  expect((await operatorOf(gateway.url)('fixtures', 'show', first.id)).stdout).toMatch(/expects high.*db\.query/s);
  expect((await gateway.get(`/fixtures/${first.id}`)).body.request.messages[0].content).toBe(finding(0));
  await gateway.remove(`/fixtures/${first.id}`);
  await gateway.traffic(MAX_WAITING + 3, finding);
  await eventually(async () => expect(await fixtures()).toHaveLength(MAX_WAITING));
  const exported = (await gateway.get('/fixtures/export')).body;
  expect(exported.map(({ request }: any) => request.messages[0].content)).not.toContain(finding(0));

  gateway.provider.set('a', downgrading);
  await gateway.post('/canary', { model: 'a' });
  expect((await gateway.get(`/fixtures/${exported[0].id}`)).body.results[0]).toMatchObject({ model: 'a', missed: 1 });
  expect((await gateway.state()).models.a.halted).toBe(false);
  expect(await fixtures()).toHaveLength(MAX_WAITING);
});
