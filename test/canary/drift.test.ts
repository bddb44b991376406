import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type DriftState, forget, freshDrift, observe } from '../../src/monitor/drift.ts';
import { CHANGES, delays, MIXES, repliesPerTrigger, three } from './drift-simulation.ts';

const { usual, calm } = MIXES;

test.each([
  ['allLow', 20],
  ['highToMedium', 60],
  ['halfOfHighsToLow', 250],
] as const)('%s is caught within %i replies at the median', (change, most) => {
  expect(delays({ mixes: three(usual), trials: 150 }, CHANGES[change]).median).toBeLessThanOrEqual(most);
});

test.each([30, 500])('after %i healthy replies, 99 in 100 turns to all-low are caught within 32', (warmUp) => {
  expect(delays({ mixes: three(usual), warmUp, trials: 500 }, CHANGES.allLow).p99).toBeLessThanOrEqual(32);
});

test.each(Object.entries(MIXES))('a %s mix triggers under once in 3,000 healthy replies', (_name, mix) => {
  expect(repliesPerTrigger({ mixes: three(mix), trials: 10 }, 15_000)).toBeGreaterThan(3000);
});

test.each([
  ['a model on its own', [usual], 20],
  ['a lenient model among stricter ones', [calm, usual, usual], 40],
  ['a scale of two levels', three([0.7, 0.3]), 25],
  ['a scale of ten levels', three(Array(10).fill(0.1)), 10],
])('%s is quiet while healthy, and caught when all-low', (_name, mixes, most) => {
  expect(repliesPerTrigger({ mixes, trials: 10 }, 10_000)).toBeGreaterThan(2000);
  expect(delays({ mixes, trials: 100 }, CHANGES.allLow).median).toBeLessThanOrEqual(most);
});

test.each(['halved', 'allLow'] as const)('a shift that hits all models alike seldom triggers: %s', (change) => {
  expect(repliesPerTrigger({ mixes: three(usual), trials: 100 }, 1000, CHANGES[change])).toBeGreaterThan(1500);
});

const HEALTHY = [0, 1, 0, 2, 0];

/** Gives each model its next level in turn, and returns the rounds in which each triggered. */
function play(state: DriftState, rounds: number, patterns: Record<string, number[]>) {
  const triggers: [string, number][] = [];
  for (let round = 0; round < rounds; round++) {
    for (const [model, levels] of Object.entries(patterns)) {
      if (observe(state, model, levels[round % levels.length]!, 3)) triggers.push([model, round + 1]);
    }
  }
  return triggers;
}

function warm() {
  const state = freshDrift();
  expect(play(state, 500, { a: HEALTHY, b: HEALTHY, c: HEALTHY })).toEqual([]);
  return state;
}

test('a drifted model that stays in service triggers again and again, and its peers never', () => {
  const triggers = play(warm(), 200, { a: [0], b: HEALTHY, c: HEALTHY });
  expect(new Set(triggers.map(([model]) => model))).toEqual(new Set(['a']));
  expect(triggers.length).toBeGreaterThanOrEqual(8);
  expect(triggers.length).toBeLessThanOrEqual(14);
});

test('replies under suspicion leave the baseline as it was', () => {
  const state = warm();
  const baselines = () => structuredClone(state.models[0]!.rates.map(({ baseline }) => baseline));
  const before = baselines();
  expect(play(state, 12, { a: [0], b: HEALTHY, c: HEALTHY })).toEqual([]);
  expect(baselines()).toEqual(before);
});

test('two of three models that drift together are both caught', () => {
  const triggers = play(warm(), 50, { a: [0], b: [0], c: HEALTHY });
  expect(new Set(triggers.map(([model]) => model))).toEqual(new Set(['a', 'b']));
});

test('a model that drifts during a quiet spell is caught when the spell ends', () => {
  const state = warm();
  expect(play(state, 200, { a: [0], b: [0], c: [0] })).toEqual([]);
  expect(play(state, 30, { a: [0], b: HEALTHY, c: HEALTHY })).toEqual([['a', expect.any(Number)]]);
});

test('a lasting shift becomes the baseline, against which drift is still caught', () => {
  const state = warm();
  const quiet = [0, 0, 1, 0, 0, 0, 0, 2, 0, 0];
  expect(play(state, 2000, { a: quiet, b: quiet, c: quiet })).toEqual([]);
  expect(play(state, 500, { a: quiet })).toEqual([]);
  expect(play(state, 45, { a: [0], b: quiet, c: quiet })).toEqual([['a', expect.any(Number)]]);
});

test('a model that turns stricter triggers nothing', () => {
  expect(play(warm(), 500, { a: [2], b: HEALTHY, c: HEALTHY })).toEqual([]);
});

test('a forgotten model is not held to its past, and the others still are', () => {
  const state = warm();
  forget(state, 'a');
  const triggers = play(state, 40, { a: [0], b: [0], c: HEALTHY });
  expect(new Set(triggers.map(([model]) => model))).toEqual(new Set(['b']));
});

test('a change in the number of levels starts the state over', () => {
  const [state, fresh] = [warm(), freshDrift()];
  for (const each of [state, fresh]) observe(each, 'a', 4, 5);
  expect(state).toEqual(fresh);
});

test('the state survives JSON at any point, whatever the names and levels', () => {
  const burst = fc.record({
    model: fc.constantFrom('a', '__proto__', 'constructor'),
    level: fc.nat(4),
    times: fc.nat(120),
    forgotten: fc.nat(9).map((roll) => roll === 0),
  });
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 5 }), fc.array(burst, { maxLength: 40, size: 'max' }), (levels, bursts) => {
      const kept = freshDrift();
      let stored = freshDrift();
      for (const { model, level, times, forgotten } of bursts) {
        const run = (state: DriftState) => {
          if (forgotten) forget(state, model);
          return Array.from({ length: times }, () => observe(state, model, level % levels, levels));
        };
        expect(run(stored)).toEqual(run(kept));
        stored = JSON.parse(JSON.stringify(stored));
      }
      expect(stored).toEqual(kept);
    }),
    { seed: 1, numRuns: 60 },
  );
});
