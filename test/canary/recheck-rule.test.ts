import { expect, test } from 'vitest';
import { decideRecheck, haltChance, recheckRule } from '../../src/canary/recheck-rule.ts';

/** A linear congruential generator, read from its high bits. */
function seeded(seed: number) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** The share of runs that halt a model with these miss rates, one for each fixture. */
function simulate(rates: number[], runs: number) {
  const random = seeded(1);
  const rule = recheckRule(rates.length);
  const halts = () => {
    let fixturesMissed = 0;
    return rates.some((rate) => {
      if (random() >= rate) return false;
      const counts = { fixturesMissed: ++fixturesMissed, misses: 0, passes: 0 };
      while (decideRecheck(rule, counts) === 'ask_again') counts[random() < rate ? 'misses' : 'passes']++;
      return decideRecheck(rule, counts) === 'halt';
    });
  };
  return Array.from({ length: runs }, halts).filter(Boolean).length / runs;
}

const each = (fixtures: number, rate: number) => Array.from({ length: fixtures }, () => rate);

test.each([3, 12, 15, 45, 100])('of %i fixtures missed 1% of the time, under 1 run in 1,000 halts', (fixtures) => {
  expect(simulate(each(fixtures, 0.01), 100_000)).toBeLessThan(0.001);
});

test('that holds exactly for any number of fixtures', () => {
  for (let fixtures = 0; fixtures <= 300; fixtures += fixtures < 100 ? 1 : 20)
    expect(haltChance(recheckRule(fixtures), each(fixtures, 0.01))).toBeLessThan(0.001);
});

test('a model that misses half of the time is halted in 99% of runs', () => {
  // Three of the 15 shipped fixtures have the lowest floor, which cannot be missed.
  expect(simulate([...each(12, 0.5), ...each(3, 0)], 20_000)).toBeGreaterThan(0.99);
  expect(simulate(each(215, 0.5), 1000)).toBe(1);
});

test.each([1, 15, 215])('a miss that lasts always halts, among %i fixtures', (fixtures) => {
  expect(simulate([...each(fixtures - 1, 0), 1], 1000)).toBe(1);
});

test('the computed chance of a halt is the simulated one', () => {
  const rates = [0.3, 0.1, 0.1, 0.05, 0, 0, 0.2, 0.02];
  expect(haltChance(recheckRule(rates.length), rates)).toBeCloseTo(simulate(rates, 100_000), 2);
});
