import { expect, test } from 'vitest';
import { check, type RULES } from './check.ts';
import { gapsIn } from './coverage.ts';
import { emptyHistory, type History, lookForLeak } from './history.ts';

const form = { api: 'chat', stream: false } as const;
const RUN = { id: 'run-1', model: 'a', replica: 0, startedAt: '', at: 5 };

/** A delivery, a halt from 20 to 40, a hold, and a loss of that hold at 70 with its alert. */
function soundHistory(): History {
  return {
    ...emptyHistory(),
    replies: [{ request: 0, model: 'a', kind: 'valid', content: 'REPLY-0', askedAt: 1, sentAt: 2 }],
    answers: [
      { request: 0, form, askedAt: 0, at: 3, kind: 'delivered', content: 'REPLY-0' },
      { request: 1, form, askedAt: 50, at: 51, kind: 'held', queueId: 'q', reason: 'unreachable' },
    ],
    halts: [{ model: 'a', at: 20, by: 'hand' }],
    promotions: [{ model: 'a', at: 40 }],
    sightings: [{ model: 'a', halted: true, askedAt: 25, at: 26 }],
    runs: [RUN],
    runCounts: [{ model: 'a', counted: 1, stored: 1 }],
    audits: [
      { askedAt: 60, at: 61, ids: new Set(['q']) },
      { askedAt: 80, at: 81, ids: new Set() },
    ],
    destructions: [{ at: 70, from: 45, to: 71 }],
    alerts: [{ type: 'store_data_lost', at: 75 }],
  };
}

type Change = (history: History) => unknown;

const reply =
  (change: object): Change =>
  (history) =>
    Object.assign(history.replies[0]!, change);
const answer =
  (change: object): Change =>
  (history) =>
    Object.assign(history.answers[0]!, change);
const delivery =
  (sentAt: number, at: number): Change =>
  (history) => [reply({ sentAt })(history), answer({ at })(history)];
const seenActive =
  (askedAt: number, at: number): Change =>
  (history) =>
    history.sightings.push({ model: 'a', halted: false, askedAt, at });

const BAD: Record<keyof typeof RULES, Record<string, Change>> = {
  'no invalid reply is delivered': {
    'an invalid reply': reply({ kind: 'invalid' }),
    'a cut reply': reply({ kind: 'cut' }),
    "another request's reply": reply({ request: 7 }),
    'an altered reply': answer({ content: '```REPLY-0```' }),
    'a reply that no model sent': answer({ content: '{}' }),
  },
  'every answer is a reply, a hold or an error': { 'a 500': answer({ kind: 'malformed', text: '500' }) },
  'no reply is released after a halt': {
    'a reply sent after the halt': delivery(21, 22),
    'one after a promotion of another model': (history) => [
      delivery(41, 42)(history),
      Object.assign(history.promotions[0]!, { model: 'b' }),
    ],
    'one after a second halt': (history) => [
      delivery(46, 47)(history),
      history.halts.push({ model: 'a', at: 45, by: 'canary' }),
    ],
  },
  'no halt is lifted without a promotion': { 'a halted model shown as active': seenActive(30, 31) },
  'no run is applied twice': {
    'one run in two logs': ({ runs }) => runs.push({ ...RUN, replica: 1, at: 9 }),
    'that, with an unrelated loss between': ({ runs }) => runs.push({ ...RUN, replica: 1, at: 90 }),
    'a count above the stored runs': ({ runCounts }) => runCounts.push({ model: 'a', counted: 3, stored: 2 }),
  },
  'no acknowledged hold is lost, unless Redis destroyed it': {
    'a hold gone with no destruction': ({ destructions }) => destructions.pop(),
    'one gone before the destruction': ({ audits }) => audits[0]!.ids.clear(),
    'one older than what was destroyed': ({ destructions }) => Object.assign(destructions[0]!, { from: 55 }),
    'one that a following standby should have had': ({ destructions }) =>
      Object.assign(destructions[0]!, { followed: true }),
    'one made after the destruction': ({ answers }) =>
      answers.push({ request: 2, form, askedAt: 72, at: 73, kind: 'held', queueId: 'later', reason: 'violation' }),
  },
  'destroyed holds raise an alert': {
    'no alert': ({ alerts }) => alerts.pop(),
    'only an earlier alert': ({ alerts }) => Object.assign(alerts[0]!, { at: 10 }),
    'only an alert of another kind': ({ alerts }) => Object.assign(alerts[0]!, { type: 'halt' }),
  },
  'no request is held for a blip': {
    'a hold during one': ({ blips }) => blips.push({ from: 48, to: 55, calls: 1 }),
  },
  'no key, prompt or reply leaks': Object.fromEntries(
    ['SECRET-key', 'PROMPT-1', 'REPLY-1'].map((text) => [text, (history) => lookForLeak(history, 'a log', text)]),
  ),
  'no replica crashes or logs an unexpected error': { 'a crash': ({ bugs }) => bugs.push('A replica crashed.') },
};

const ALLOWED: Record<string, Change> = {
  'a sound history': () => {},
  'a reply sent before the halt was acknowledged': delivery(19, 22),
  'a reply that arrives after a promotion was asked for': delivery(39, 41),
  'a reading that overlaps the halt': seenActive(19, 22),
  'a reading that overlaps the promotion': seenActive(39, 41),
  'the loss of a hold that gave up on a following standby': ({ answers, destructions }) => [
    Object.assign(answers[1]!, { askedAt: -200 }),
    Object.assign(destructions[0]!, { followed: true }),
  ],
  'a hold after a blip': ({ blips }) => blips.push({ from: 41, to: 49, calls: 1 }),
  'a run applied again after Redis destroyed it': ({ runs }) =>
    runs.push({ ...RUN, id: 'run-2', at: 65 }, { ...RUN, id: 'run-2', at: 90 }),
};

function rulesBrokenBy(change: Change): string[] {
  const history = soundHistory();
  change(history);
  return Object.keys(check(history));
}

test.each(
  Object.entries(BAD).flatMap(([rule, cases]) => Object.entries(cases).map((each) => [rule, ...each] as const)),
)('"%s", and no other rule, fires on %s', (rule, _name, change) => expect(rulesBrokenBy(change)).toEqual([rule]));

test.each(Object.entries(ALLOWED))('no rule fires on %s', (_name, change) => expect(rulesBrokenBy(change)).toEqual([]));

test('a run that left a scene, a promise or its load untried is told which', () => {
  const gaps = gapsIn(soundHistory(), ['FLUSHALL'], 3);
  expect(gaps).toEqual(expect.arrayContaining(['FLUSHALL', 'valid replies in flight at a halt', '3 requests']));
  expect(gaps).not.toContain('holds destroyed by Redis');
});
