import fc from 'fast-check';
import { expect, test } from 'vitest';
import { assess, type Evidence, forget, freshEvidence, observe, pardon } from '../../src/monitor/drift.ts';
import { againstPeers } from '../../src/monitor/likelihood.ts';
import { testsFor } from '../../src/monitor/signals.ts';
import { FAILURES, HEALTHY_TRAFFIC } from './scenarios.ts';
import { detect, endure } from './simulation.ts';

test.each([
  ['Real ratings: turns all-low', 30, 5],
  ['Real ratings: swapped for `grok-3-agentic`', 100, 12],
  ['Real ratings: swapped for `claude-haiku-4-5`', 170, 20],
] as const)('%s: out within %i replies and %i lost findings, at the median of 200 trials', (name, replies, lost) => {
  const median = detect(FAILURES[name]);
  expect(median('replies')).toBeLessThanOrEqual(replies);
  expect(median('lost')).toBeLessThanOrEqual(lost);
});

test.each(['Real ratings, with a week of harmless diffs', '80/12/8, 60/25/15 and 35/35/30'] as const)(
  'healthy models cost at most 6 in 100 more calls, and none is suspended in 200,000 replies: %s',
  (name) => {
    const { replies, extraCalls, suspensions } = endure(HEALTHY_TRAFFIC[name].spells, 10);
    expect({ replies, suspensions }).toEqual({ replies: 200_000, suspensions: 0 });
    expect(extraCalls).toBeLessThan(0.06);
  },
);

test('a model whose only company is a fallback is caught through its cross-checks', () => {
  expect(detect(FAILURES['… with only a fallback'], 20)('replies')).toBeLessThan(60);
});

const tests = testsFor(3, 0);
const HEALTHY = [0, 1, 0, 2, 0];

/** Gives each model its next level in turn, -1 being a violation, and returns the models that ever reached `stage`. */
function play(evidence: Evidence, rounds: number, patterns: Record<string, number[]>, stage = 'failing') {
  const reached = new Set<string>();
  for (let round = 0; round < rounds; round++) {
    for (const [model, levels] of Object.entries(patterns)) {
      const level = levels[round % levels.length]!;
      observe(evidence, tests, { model, at: round, valid: level >= 0, level: level >= 0 ? level : undefined });
      if (assess(evidence, tests, model).finding?.stage === stage) reached.add(model);
    }
  }
  return [...reached];
}

function warm(patterns: Record<string, number[]> = { a: HEALTHY, b: HEALTHY, c: HEALTHY }) {
  const evidence = freshEvidence(tests);
  expect(play(evidence, 500, patterns, 'low')).toEqual([]);
  return evidence;
}

test('two of three models that fall together are both caught', () => {
  expect(play(warm(), 80, { a: [0], b: [0], c: HEALTHY }).sort()).toEqual(['a', 'b']);
});

test.each([
  ['turn all-low', [0]],
  ['break the contract', [-1]],
])('when all the models %s at once, none is so much as cross-checked', (_name, pattern) => {
  expect(play(warm(), 1000, { a: pattern, b: pattern, c: pattern }, 'low')).toEqual([]);
});

test('a model that falls during a long lull is caught when the lull ends', () => {
  const evidence = warm();
  expect(play(evidence, 3000, { a: [0], b: [0], c: [0] })).toEqual([]);
  expect(play(evidence, 45, { a: [0], b: HEALTHY, c: HEALTHY })).toEqual(['a']);
});

test('a model that calls everything high puts no suspicion on the others', () => {
  expect(play(warm(), 3000, { a: [2], b: HEALTHY, c: HEALTHY }, 'low')).toEqual([]);
});

test("a lull that falls in the peers' outage is not held against the model that served it", () => {
  const evidence = warm();
  play(evidence, 6, { a: [0], b: [1], c: [1] });
  expect(play(evidence, 100, { a: [0] })).toEqual([]);
  expect(play(evidence, 100, { b: [1], c: [1], a: [0, 0, 0, 0, 0, 1, 1, 1, 1, 1] })).toEqual([]);
});

test.each([
  ["one client's requests, while the others' pass", { odd: false, bot: true }, false],
  ["every client's requests", { odd: false, bot: false }, true],
  ["the only client's requests", { bot: false }, true],
])('a model that breaks the contract on %s', (_name, passes, isFailing) => {
  const evidence = warm();
  const stages = new Set<string | undefined>();
  for (let at = 0; at < 1000; at++) {
    for (const [client, valid] of Object.entries(passes)) {
      for (const model of ['a', 'b', 'c'])
        observe(evidence, tests, { model, at, client, valid: valid || model !== 'a' });
      stages.add(assess(evidence, tests, 'a').finding?.stage);
    }
  }
  expect([stages.has('suspect'), stages.has('failing')]).toEqual([true, isFailing]);
});

test('a model on its own can fall, and is never failing', () => {
  expect(play(warm({ a: HEALTHY }), 30, { a: [0] }, 'fallen')).toEqual(['a']);
  expect(play(warm({ a: HEALTHY }), 1000, { a: [0] })).toEqual([]);
});

test('only the replies below the level that has fallen are cross-checked', () => {
  const [noFindings, noHighs] = [warm(), warm()];
  play(noFindings, 10, { a: [0], b: HEALTHY, c: HEALTHY });
  play(noHighs, 50, { a: [0, 1, 0, 1, 0], b: HEALTHY, c: HEALTHY });
  expect([noFindings, noHighs].map((evidence) => assess(evidence, tests, 'a').checkBelow)).toEqual([1, 2]);
});

test('a pardoned model is still held to its past, and a forgotten one is not', () => {
  const evidence = warm();
  const fall = { a: [0], b: [0], c: HEALTHY, d: HEALTHY };
  play(evidence, 80, fall);
  pardon(evidence, 'a');
  forget(evidence, 'b');
  expect(assess(evidence, tests, 'a').finding).toBeUndefined();
  expect(play(evidence, 80, fall)).toEqual(['a']);
});

test('a finding dates from at least 50 replies before the fall', () => {
  const evidence = warm();
  play(evidence, 40, { a: [0], b: HEALTHY, c: HEALTHY });
  const { since } = assess(evidence, tests, 'a').finding!;
  expect(since).toBeLessThanOrEqual(450);
  expect(since).toBeGreaterThan(380);
});

test("the weight against the peers equals a search over the traffic's fall", () => {
  const sample = fc
    .record({ replies: fc.integer({ min: 1, max: 200 }), share: fc.nat(100), percent: fc.integer({ min: 1, max: 98 }) })
    .map(({ replies, share, percent }) => ({
      counts: { replies, hits: Math.round((replies * share) / 100) },
      usual: percent / 100,
    }));
  const best = (...samples: { counts: { replies: number; hits: number }; usual: number }[]) => {
    const at = (fall: number) =>
      samples.reduce(
        (sum, { counts: { replies, hits }, usual }) =>
          sum + hits * Math.log(usual * fall) + (replies - hits) * Math.log(1 - usual * fall),
        0,
      );
    return Math.max(...Array.from({ length: 2000 }, (_, step) => at(Math.exp(-step / 200))));
  };
  fc.assert(
    fc.property(sample, sample, fc.constantFrom(0.03, 0.5), (own, peers, left) => {
      const searched = best({ ...own, usual: own.usual * left }, peers) - best(own, peers);
      expect(againstPeers(own, peers, left)).toBeCloseTo(searched, 1);
    }),
    { seed: 1, numRuns: 100 },
  );
});

test('the evidence survives JSON at any point, whatever the names and replies', () => {
  const burst = fc.record({
    model: fc.constantFrom('a', '__proto__', 'constructor'),
    level: fc.integer({ min: -1, max: 2 }),
    times: fc.nat(120),
  });
  fc.assert(
    fc.property(fc.array(burst, { maxLength: 30, size: 'max' }), (bursts) => {
      const kept = freshEvidence(tests);
      let stored = freshEvidence(tests);
      for (const { model, level, times } of bursts) {
        const patterns = Object.fromEntries([[model, [level]]]);
        expect(play(stored, times, patterns)).toEqual(play(kept, times, patterns));
        stored = JSON.parse(JSON.stringify(stored));
      }
      expect(stored).toEqual(kept);
    }),
    { seed: 1, numRuns: 30 },
  );
});
