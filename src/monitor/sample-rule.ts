import type { Contract } from '../contract/types.ts';
import { NO_SAMPLE, type Suspension, type UnheardSample } from '../models/suspension.ts';
import { shows, type Test, type Traits } from './signals.ts';
import { describeSignal, type WatchedRoute } from './watched-route.ts';

/** A suspended model's unheard reply to a request, and the one that was delivered. */
export type SamplePair = [own: Traits, delivered: Traits];

export const MIN_PAIRS = 30;
/** Fewer hits than this in the delivered replies cannot tell a mended model from a failing one. */
const MIN_EXPECTED = 8;

function count(pairs: readonly SamplePair[], side: 0 | 1, { signal }: Test): number {
  return pairs.filter((pair) => shows(pair[side], signal)).length;
}

function shortfall(contract: Contract, pairs: readonly SamplePair[], test: Test): string {
  return `Of its last ${pairs.length} unheard replies, ${count(pairs, 0, test)} ${describeSignal(contract, test.signal)}, against ${count(pairs, 1, test)} of those that were delivered.`;
}

function tally(pairs: readonly SamplePair[]): UnheardSample {
  const { objection: _, ...sample } = { ...NO_SAMPLE, asked: pairs.length };
  for (const [own, delivered] of pairs) {
    const difference = (own.level ?? 0) - (delivered.level ?? 0);
    if (!own.valid) sample.violations++;
    else if (difference !== 0) sample[difference < 0 ? 'lower' : 'higher']++;
    else sample[own.label === delivered.label ? 'same' : 'otherLabel']++;
  }
  return sample;
}

/**
 * Judges the fewest of the latest pairs that can show a difference. In the test that it failed, the model must be nearer
 * to its usual rate than to the mildest fall. In each other test it must be above that fall.
 */
export function judgeSample(
  { contract, tests, id }: WatchedRoute,
  { failed }: Pick<Suspension, 'failed'>,
  all: readonly SamplePair[],
): UnheardSample {
  // Under another contract its past says nothing, and it is held to the delivered replies alone.
  const known = failed.evidenceId === id ? failed : undefined;
  const expected = (pairs: readonly SamplePair[], index: number): number =>
    count(pairs, 1, tests[index] as Test) * (known?.usualShares[index] ?? 1);
  const decisive = known?.test ?? Math.min(1, tests.length - 1);
  let length = MIN_PAIRS;
  while (length < all.length && expected(all.slice(-length), decisive) < MIN_EXPECTED) length++;
  const pairs = all.slice(-length);
  const sample = tally(pairs);
  if (pairs.length < MIN_PAIRS)
    return {
      ...sample,
      objection: `It has answered ${pairs.length} live requests unheard, and it takes ${MIN_PAIRS}.`,
    };

  const missed = tests.find((test, index) => {
    const fall = test.falls[0] as number;
    const due = expected(pairs, index);
    return due >= MIN_EXPECTED && count(pairs, 0, test) < due * (index === decisive ? (1 + fall) / 2 : fall);
  });
  if (missed) return { ...sample, objection: shortfall(contract, pairs, missed) };
  if (expected(pairs, decisive) >= MIN_EXPECTED) return sample;
  return { ...sample, objection: `${shortfall(contract, pairs, tests[decisive] as Test)} That is too few to tell.` };
}
