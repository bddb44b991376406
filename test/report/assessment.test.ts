import { expect, test } from 'vitest';
import { assess } from '../../src/report/assessment.ts';
import { noShadowCounts } from '../../src/report/counts.ts';
import { share } from '../../src/report/intervals.ts';

const TRIALS = 1000;

/** The share of trials with each verdict. A third of the requests hold a bug, which each model misses at its own rate. */
function verdicts(requests: number, missRate: { live: number; shadow: number }) {
  let state = 1;
  const chance = (rate: number) => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647 < rate;
  };
  const seen: Record<string, number> = {};
  for (let trial = 0; trial < TRIALS; trial++) {
    const counts = { ...noShadowCounts(), asked: requests };
    for (let request = 0; request < requests / 3; request++) {
      const [live, shadow] = [!chance(missRate.live), !chance(missRate.shadow)];
      if (live || shadow) counts.findings++;
      if (live !== shadow) counts[live ? 'lower' : 'higher']++;
    }
    const { verdict } = assess(counts, 'severity', false);
    seen[verdict] = (seen[verdict] ?? 0) + 1 / TRIALS;
  }
  return { worse: 0, as_good: 0, ...seen };
}

test("a share has Wilson's interval", () => {
  expect(share(81, 263)).toMatchObject({ low: expect.closeTo(0.2553, 3), high: expect.closeTo(0.3662, 3) });
  expect(share(0, 20)).toMatchObject({ low: 0, high: expect.closeTo(0.1611, 3) });
});

test('a candidate that always agrees is as good from 137 requests and 26 findings, unless it fails the fixtures', () => {
  const verdict = (asked: number, findings: number, failsFixtures = false) =>
    assess({ ...noShadowCounts(), asked, same: asked, findings }, 'severity', failsFixtures).verdict;
  expect(verdict(137, 26)).toBe('as_good');
  expect([verdict(136, 26), verdict(10_000, 25), verdict(0, 0)]).toEqual(Array(3).fill('too_little_data'));
  expect(verdict(137, 26, true)).toBe('fails_fixtures');
});

test('an equal candidate is seldom called worse, and one that is worse by the margin is seldom called as good', () => {
  for (const requests of [30, 150, 1500]) {
    expect(verdicts(requests, { live: 0.1, shadow: 0.1 }).worse).toBeLessThan(0.04);
    expect(verdicts(requests, { live: 0.1, shadow: 0.2 }).as_good).toBeLessThan(0.04);
  }
  expect(verdicts(1500, { live: 0.1, shadow: 0.1 }).as_good).toBeGreaterThan(0.9);
  expect(verdicts(1500, { live: 0.1, shadow: 0.2 }).worse).toBeGreaterThan(0.95);
});
