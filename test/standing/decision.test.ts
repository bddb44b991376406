import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decide, halt, NEWCOMER, PROMOTED, type Standing, verdictOf } from '../../src/models/decision.ts';

const active = (weight: number, strikes = 0): Standing => ({ proven: true, halted: false, weight, strikes });
const counts = (some: object) => ({ directionFailures: 0, contractFailures: 0, errors: 0, passed: 0, ...some });

describe('the decision table', () => {
  test('a severity below its floor halts at once', () => {
    expect(decide(active(3), 'below_floor')).toEqual({ proven: false, halted: true, weight: 0, strikes: 0 });
  });

  test('a contract failure is a strike and costs one weight, but not the last', () => {
    expect(decide(active(3), 'contract_failure')).toEqual(active(2, 1));
    expect(decide(active(1), 'contract_failure')).toEqual(active(1, 1));
  });

  test('a contract failure in a second run in a row halts', () => {
    expect(decide(active(2, 1), 'contract_failure')).toEqual({ proven: false, halted: true, weight: 0, strikes: 2 });
  });

  test('a clean run clears the strikes and adds one weight, up to 3', () => {
    expect(decide(active(1, 1), 'clean')).toEqual(active(2));
    expect(decide(active(3), 'clean')).toEqual(active(3));
  });

  test('a newcomer is proven by its first clean run, with weight 2, and by nothing else', () => {
    expect(decide(NEWCOMER, 'clean')).toEqual(active(2));
    expect(decide(NEWCOMER, 'contract_failure').proven).toBe(false);
    expect(decide(NEWCOMER, 'inconclusive').proven).toBe(false);
  });

  test('an outage between two failures does not break the row', () => {
    const end = (['contract_failure', 'inconclusive', 'contract_failure'] as const).reduce(decide, active(3));
    expect(end.halted).toBe(true);
  });

  test.each([
    [{ passed: 15 }, 'clean'],
    [{ errors: 15 }, 'inconclusive'],
    [{ passed: 14, errors: 1 }, 'inconclusive'],
    [{}, 'inconclusive'],
    [{ contractFailures: 1, errors: 14 }, 'contract_failure'],
    [{ directionFailures: 1, contractFailures: 14 }, 'below_floor'],
  ])('a run with %o is %s', (seen, verdict) => {
    expect(verdictOf(counts(seen))).toBe(verdict);
  });
});

test('over any history, only promotion leaves a halt, weights stay in range, and faults change nothing', () => {
  const few = fc.oneof(fc.constant(0), fc.constant(0), fc.nat(15));
  const run = fc.record({
    directionFailures: fc.oneof(fc.constant(0), few),
    contractFailures: few,
    errors: few,
    passed: fc.nat(15),
  });
  const history = fc.array(fc.oneof({ arbitrary: run, weight: 8 }, fc.constantFrom('promote', 'halt')), {
    maxLength: 60,
    size: 'max',
  });
  fc.assert(
    fc.property(history, (steps) => {
      let standing = NEWCOMER;
      for (const step of steps) {
        const before = standing;
        if (typeof step === 'string') standing = step === 'promote' ? PROMOTED : halt(standing);
        else {
          standing = decide(standing, verdictOf(step));
          if (step.errors > 0 && step.contractFailures + step.directionFailures === 0) expect(standing).toEqual(before);
        }
        if (before.halted && step !== 'promote')
          expect(standing).toMatchObject({ halted: true, strikes: before.strikes });
        expect(standing.halted ? [0] : [1, 2, 3]).toContain(standing.weight);
      }
    }),
    { seed: 20270102, numRuns: 500 },
  );
});
