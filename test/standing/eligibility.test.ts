import { expect, test } from 'vitest';
import { barOf, type Candidate, pickByWeight } from '../../src/standing/eligibility.ts';
import { UNPROBED } from '../../src/standing/ladder.ts';

const candidate = (more: Partial<Candidate> = {}, weight = 1): Candidate => ({
  standing: { proven: true, halted: false, weight, strikes: 0 },
  needsProof: true,
  job: undefined,
  matrix: UNPROBED,
  maxPromptChars: undefined,
  ...more,
});

test('weights 3:2:1 split evenly spread rolls 3:2:1 exactly', () => {
  const pool = [3, 2, 1].map((weight) => candidate({}, weight));
  const picks = Array.from({ length: 600 }, (_, roll) => pickByWeight(pool, (roll + 0.5) / 600));
  expect(pool.map((each) => picks.filter((picked) => picked === each).length)).toEqual([300, 200, 100]);
});

test('a route with no fixtures needs no proof, but a halt bars it all the same', () => {
  const standing = { proven: false, halted: false, weight: 1, strikes: 0 };
  expect(barOf(candidate({ standing }), false)).toBe('unproven');
  expect(barOf(candidate({ standing, needsProof: false }), false)).toBeUndefined();
  expect(barOf(candidate({ standing: { ...standing, halted: true }, needsProof: false }), false)).toBe('halted');
});

test('probes gate only a route that names a job', () => {
  expect(barOf(candidate(), false)).toBeUndefined();
  expect(barOf(candidate({ job: 'chat' }), false)).toBe('ladder');
});
