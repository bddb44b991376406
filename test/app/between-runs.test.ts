import fc from 'fast-check';
import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import {
  type Behaviour,
  competent,
  downgrading,
  failing,
  offContract,
  reviewing,
  slow,
} from '../../src/demo/behaviours.ts';
import { SECRET, startReceiver } from '../alerts/receiver.ts';
import { withFingerprint } from '../support/behaviours.ts';
import { eventually, startGateway, uniqueRequest } from '../support/gateway.ts';

const MINUTE = 60_000;
const auth = { clients: { bot: 'bot-key', junk: 'junk-key' } };
const as = (client: string) => ({ authorization: `Bearer ${client}-key` });
const triggersOf = async (gateway, model: string) =>
  (await gateway.get(`/models/${model}`)).body.runs.map(({ trigger }) => trigger).reverse();

/** Gives a live request the severity that it names, and junk a broken reply. */
const honest: Behaviour = reviewing((sound, { kind, prompt }) => {
  if (prompt === 'junk') return 'I do not follow.';
  return JSON.stringify(kind === 'live' ? { ...sound, severity: prompt } : sound);
});
/** No real model answers in under a millisecond, and a run needs a few to start. */
const live =
  (behaviour: Behaviour): Behaviour =>
  (call) =>
    call.kind === 'live' ? slow(10, behaviour)(call) : behaviour(call);

/** 60% low, 25% medium and 15% high, in a seeded order. */
function* diffs(): Generator<string, never> {
  const mix = [...Array(12).fill('low'), ...Array(5).fill('medium'), ...Array(3).fill('high')];
  for (let seed = 1; ; seed++) yield* fc.sample(fc.shuffledSubarray(mix, { minLength: 20 }), { seed, numRuns: 1 })[0]!;
}

async function warmedUp(alerts: unknown[] = []) {
  const gateway = await startGateway({ a: honest, b: honest, c: honest }, { settings: { auth, alerts }, seed: 7 });
  const stream = diffs();
  const review = () => gateway.chat(uniqueRequest(stream.next().value), as('bot'));
  for (let sent = 0; sent < 600; sent++) await review();
  gateway.advance(10 * MINUTE);
  return { gateway, review };
}

/** Turns model `a` all-low, and gives the ids of its replies until it is halted. */
async function downgrade(gateway, review, between = async () => {}) {
  for (const name of ['b', 'c']) gateway.provider.set(name, live(honest));
  gateway.provider.set('a', live(downgrading));
  const escaped: string[] = [];
  while (!(await gateway.state()).models.a.halted && escaped.length < 100) {
    const { headers } = await review();
    if (headers.get('x-canarygate-model') === 'a') escaped.push(headers.get('x-request-id'));
    await between();
  }
  return escaped;
}

test('a model that turns all-low is halted within 35 of its replies, a page arrives, and the recall list has them all', async () => {
  const pager = await startReceiver('pagerduty');
  const { gateway, review } = await warmedUp([{ type: 'pagerduty', url: pager.sink.url, routingKey: 'k'.repeat(32) }]);
  const escaped = await downgrade(gateway, review);
  expect(escaped.length).toBeLessThanOrEqual(35);
  await eventually(async () => expect(await triggersOf(gateway, 'a')).toEqual(['first', 'drift']));
  expect((await gateway.get('/models/a/recall')).body.items.map(({ requestId }) => requestId)).toEqual(
    expect.arrayContaining(escaped),
  );
  // Live traffic may have suspended it first, which is an incident of its own.
  const page = () => pager.accepted().find(({ payload }) => payload?.class === 'halt');
  await eventually(() => expect(page()).toMatchObject({ event_action: 'trigger', payload: { severity: 'critical' } }));

  await gateway.post('/promote', { model: 'a', reason: 'mended', force: true });
  await eventually(() =>
    expect(pager.accepted()).toContainEqual(
      expect.objectContaining({ event_action: 'resolve', dedup_key: page().dedup_key }),
    ),
  );
});

test("a junk client cannot strike a healthy model, exceed the run budget, or hide another client's drift", async () => {
  const { gateway, review } = await warmedUp();
  const junk = async () => {
    for (const content of ['junk', 'low', 'high']) await gateway.chat(uniqueRequest(content), as('junk'));
  };
  for (let hour = 0; hour < 12; hour++) {
    for (let sent = 0; sent < 10; sent++) await junk();
    await gateway.service.app.drift.flush();
    await gateway.service.app.canary.tick();
    gateway.advance(30 * MINUTE);
  }
  await eventually(async () =>
    expect(Object.values<any>((await gateway.state()).models).map(({ running }) => running)).toEqual([
      null,
      null,
      null,
    ]),
  );
  for (const name of ['a', 'b', 'c']) {
    expect((await gateway.state()).models[name]).toMatchObject({ status: 'active', strikes: 0 });
    const extra = (await triggersOf(gateway, name)).filter((trigger) => trigger !== 'first' && trigger !== 'schedule');
    expect(extra).toContain('violation');
    expect(extra.length).toBeLessThan(8);
  }
  gateway.advance(10 * MINUTE);
  expect((await downgrade(gateway, review, junk)).length).toBeLessThanOrEqual(35);
  await eventually(async () => expect((await triggersOf(gateway, 'a')).at(-1)).toBe('drift'));
});

test('a quiet spell for every model halts none', async () => {
  const { gateway } = await warmedUp();
  for (let sent = 0; sent < 600; sent++) await gateway.chat(uniqueRequest('low'), as('bot'));
  await gateway.service.app.drift.flush();
  await gateway.service.app.canary.tick();
  expect((await gateway.state()).routes.review.eligible).toEqual(['a', 'b', 'c']);
});

test.each([
  ['violation', offContract, { strikes: 1 }],
  ['fingerprint', withFingerprint('fp_swapped', downgrading), { halted: true }],
])('a new %s brings the run forward, once the gap has passed', async (trigger, behaviour, outcome) => {
  const gateway = await startGateway({ a: competent });
  await gateway.chat();
  gateway.provider.set('a', behaviour);
  await gateway.chat();
  await gateway.service.app.drift.flush();
  await gateway.service.app.canary.tick();
  expect((await gateway.state()).models.a).toMatchObject({ runs: 1, strikes: 0, halted: false });
  gateway.advance(5 * MINUTE);
  await eventually(async () =>
    expect((await gateway.state()).models.a).toMatchObject({ ...outcome, lastResult: { trigger } }),
  );
});

test('a fingerprint that the canary has seen triggers nothing', async () => {
  const gateway = await startGateway({ a: competent });
  gateway.advance(10 * MINUTE);
  await gateway.chat();
  await gateway.service.app.drift.flush();
  await gateway.service.app.canary.tick();
  expect((await gateway.state()).models.a).toMatchObject({ runs: 1, running: null });
});

test("every kind of event reaches a signed webhook and Slack, through an outage and a restart, with none of a model's words", async () => {
  const [hook, slack] = [await startReceiver('webhook'), await startReceiver('slack')];
  const alerts = [
    { type: 'webhook', url: hook.sink.url, secret: SECRET },
    { type: 'slack', url: slack.sink.url },
  ];
  hook.answer = () => 503;
  const first = await startGateway({ a: competent }, { settings: { alerts } });
  first.provider.set(
    'a',
    reviewing((sound) => JSON.stringify({ ...sound, severity: 'MODELWORDS', '<!channel> MODELWORDS': 1 })),
  );
  const held = await Promise.all([first.chat(), first.chat(), first.chat()]);
  await first.post(`/queue/${held[0].body.error.queue_id}/resolve`, {
    answer: { severity: 'high', path: 'a.js', reason: 'MODELWORDS from a person' },
  });
  await first.post('/canary');
  await first.post('/canary');
  await eventually(() => expect(hook.seen).not.toEqual([]));
  await first.close();

  hook.answer = () => 200;
  first.provider.set('a', failing(401));
  first.advance(26 * 60 * MINUTE);
  const second = await first.replica();
  const types = () => new Set(hook.accepted().map(({ type }) => type));
  await eventually(() => expect(types()).toContain('no_eligible_model'));
  await second.post('/promote', { model: 'a', reason: '<!channel> <https://link.example|look>', force: true });
  const all = [
    'strike',
    'halt',
    'hold',
    'resolved',
    'no_eligible_model',
    'provider_account',
    'canary_overdue',
    'promotion',
    'route_recovered',
  ];
  await eventually(() => expect(types()).toEqual(new Set(all)), 40_000);
  expect(hook.accepted().find(({ type }) => type === 'hold').data.count).toBe(3);
  expect(new Webhook(SECRET).verify(hook.seen[0]!.raw, hook.seen[0]!.headers)).toEqual(hook.seen[0]!.body);

  const promotion = await eventually(
    () =>
      slack.accepted().find((body) => JSON.stringify(body).includes('link.example')) ??
      Promise.reject(new Error('not yet')),
    40_000,
  );
  const quoting: string[] = [];
  JSON.stringify(promotion, (_, part) => {
    if (/<!channel>|<https/.test(part?.text ?? '')) quoting.push(part.type);
    return part;
  });
  expect(quoting.filter((type) => type !== 'plain_text')).toEqual([]);
  expect([...hook.seen, ...slack.seen].map(({ raw }) => raw).join()).not.toMatch(/MODELWORDS|SELECT/);
});
