import { expect, test } from 'vitest';
import { type Candidate, exclusionFor, pickByWeight } from '../../src/models/eligibility.ts';
import { UNPROBED } from '../../src/models/ladder.ts';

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
  expect(exclusionFor(candidate({ standing }), false)).toBe('unproven');
  expect(exclusionFor(candidate({ standing, needsProof: false }), false)).toBeUndefined();
  expect(exclusionFor(candidate({ standing: { ...standing, halted: true }, needsProof: false }), false)).toBe('halted');
});

test('probes gate only a route that names a job', () => {
  expect(exclusionFor(candidate(), false)).toBeUndefined();
  expect(exclusionFor(candidate({ job: 'chat' }), false)).toBe('ladder');
});
