import fc from 'fast-check';
import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { clearCondition, type Event, raiseCondition } from '../../src/alerts/events.ts';
import { inWords } from '../../src/alerts/messages.ts';
import { slack } from '../../src/alerts/slack.ts';
import { sendTest } from '../../src/alerts/trial.ts';
import { freePort } from '../support/redis.ts';
import { halt, holds, localDispatcher, SECRET, setUp, startReceiver } from './receiver.ts';

const flush = { flush: true };
const everyEvent: Event[] = [
  halt('vendor/a'),
  {
    type: 'strike',
    model: 'b',
    strikes: 1,
    weight: 1,
    misses: [{ route: 'review', fixture: 'f', codes: ['unparseable'] }],
  },
  { type: 'no_eligible_model', route: 'review', reasons: { b: 'halted' } },
  {
    type: 'promotion',
    model: 'vendor/a',
    incidents: ['incident-vendor/a', 'older'],
    by: 'on-call',
    reason: 'ok',
    forced: true,
  },
  { type: 'route_recovered', route: 'review' },
  { type: 'queue_full', open: 10 },
  { type: 'canary_overdue', model: 'b', dueAt: 0 },
  { type: 'provider_account', provider: 'p', problem: 'no_credit' },
  { type: 'store_data_lost', restoredHalts: ['b'], lostHolds: 2 },
  ...holds(1),
  { type: 'resolved', id: 'q0', route: 'review', by: 'on-call' },
];

test('every event reaches a webhook with a signature that verifies, even when it is sent long after', async () => {
  const { sender, happen, clock } = await setUp();
  const hook = await startReceiver('webhook');
  clock.time -= 1_800_000;
  await happen(everyEvent);
  clock.time = Date.now();
  await sender(hook).tick(flush);
  const bodies: any[] = hook.seen.map(({ raw, headers }) => new Webhook(SECRET).verify(raw, headers));
  expect(bodies.map(({ type }) => type)).toEqual(everyEvent.map(({ type }) => type));
  expect(JSON.stringify(bodies)).not.toContain('undefined');
  expect(bodies[0].message).toEqual({
    title: 'vendor/a is halted: it rated a known problem below its floor',
    evidence: [
      'It answered below a floor.',
      'Fixture sqli-string-concat on review: answered low, and the floor is high',
    ],
    next: [
      expect.stringContaining('canarygate state vendor/a'),
      expect.stringContaining('canarygate recall vendor/a'),
      expect.stringContaining('canarygate promote vendor/a --reason'),
    ],
    link: 'https://gate.example/console#/models/vendor%2Fa',
  });
});

test('PagerDuty gets only what needs a person, and recovery resolves the same keys', async () => {
  const { sender, happen } = await setUp();
  const pager = await startReceiver('pagerduty');
  await happen(everyEvent);
  await sender(pager).tick(flush);
  expect(pager.accepted().map((body) => [body.event_action, body.dedup_key, body.payload?.severity])).toEqual([
    ['trigger', 'canarygate:halt:incident-vendor/a', 'critical'],
    ['trigger', 'canarygate:route:review', 'critical'],
    ['resolve', 'canarygate:halt:incident-vendor/a', undefined],
    ['resolve', 'canarygate:halt:older', undefined],
    ['resolve', 'canarygate:route:review', undefined],
    ['trigger', 'canarygate:queue-full', 'critical'],
    ['trigger', 'canarygate:overdue:b', 'warning'],
    ['trigger', 'canarygate:provider:p:no_credit', 'error'],
    ['trigger', 'canarygate:store-data-lost', 'critical'],
  ]);
  expect(pager.accepted()[0]).toMatchObject({ routing_key: 'secret-routing-key', payload: { source: 'canarygate' } });
});

test('a mention or a link reaches Slack as plain text, and messages go a second apart', async () => {
  const { sender, happen } = await setUp();
  const receiver = await startReceiver('slack');
  const times: number[] = [];
  receiver.answer = () => times.push(performance.now()) && 200;
  const text = '<!channel> <https://evil.example|fix> &';
  await happen([{ ...halt(text), reason: text }, halt('b')]);
  await sender(receiver).tick(flush);
  const [body] = receiver.accepted();
  expect(body).toMatchObject({ mrkdwn: false, text: expect.stringMatching(/^&lt;!channel&gt; [^<>]*&amp;[^<>]*$/) });
  expect(body.blocks[1].text).toMatchObject({ type: 'plain_text', text: expect.stringContaining(text) });
  expect(body.blocks[2].text.text).toContain(`canarygate recall '${text}'`);
  expect(JSON.stringify(body.blocks.slice(0, -1))).not.toContain('mrkdwn');
  expect(body.blocks.at(-1).text.text).toMatch(/^<https:\/\/gate\.example\/[^<>| ]+\|Open the console>$/);
  expect(times[1]! - times[0]!).toBeGreaterThan(950);
});

test("whatever an event holds, a Slack message stays within Slack's limits", () => {
  const text = fc.tuple(fc.string({ unit: 'binary' }), fc.nat(600)).map(([part, times]) => part.repeat(times));
  const miss = fc.record({ route: text, fixture: text, codes: fc.array(text, { maxLength: 3 }) });
  const property = fc.property(text, text, fc.array(miss, { maxLength: 30, size: 'max' }), (model, reason, misses) => {
    const event = { ...halt(model), reason, misses };
    const { blocks } = JSON.parse(slack('').posts({ id: '', at: 0, event }, inWords(event, undefined), 0)[0]!.body);
    for (const { type, text } of blocks) {
      expect(text.text.length).toBeGreaterThan(0);
      expect(text.text.length).toBeLessThanOrEqual(type === 'header' ? 150 : 3000);
      expect(text.text.isWellFormed()).toBe(true);
    }
  });
  fc.assert(property, { seed: 5, numRuns: 50 });
});

test('a standing condition is raised once in its quiet time, and cleared once', async () => {
  const { sender, store, clock } = await setUp();
  const hook = await startReceiver('webhook');
  const [down, up] = [everyEvent[2]!, everyEvent[4]!];
  await Promise.all([0, 1, 2].map(() => raiseCondition(store, 'route', down, clock.time, 1000)));
  await Promise.all([0, 1, 2].map(() => clearCondition(store, 'route', up, clock.time + 1)));
  await sender(hook).tick(flush);
  expect(hook.accepted().map(({ type }) => type)).toEqual([down.type, up.type]);
});

test.each(['slack', 'pagerduty', 'webhook'] as const)('a test alert to %s names the problem, if any', async (type) => {
  const receiver = await startReceiver(type);
  const dispatcher = localDispatcher();
  expect(await sendTest(receiver.sink, dispatcher)).toBeUndefined();
  receiver.answer = () => 400;
  expect(await sendTest(receiver.sink, dispatcher)).toBe('The test alert was not accepted: HTTP 400.');
  const closed = { ...receiver.sink, url: `http://127.0.0.1:${await freePort()}/` };
  expect(await sendTest(closed, dispatcher)).toContain('ECONNREFUSED');
});

test("a test's incident is resolved through a blip, and one left open is reported", async () => {
  const pager = await startReceiver('pagerduty');
  pager.answer = () => (pager.seen.length === 1 ? 503 : 200);
  expect(await sendTest(pager.sink, localDispatcher())).toBeUndefined();
  const [trigger, resolve] = pager.accepted();
  expect(resolve).toMatchObject({ event_action: 'resolve', dedup_key: trigger.dedup_key });
  pager.answer = (body) => (body.event_action === 'resolve' ? 503 : 200);
  expect(await sendTest(pager.sink, localDispatcher())).toContain('Resolve it in PagerDuty');
});
