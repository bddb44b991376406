import type { RunPass } from './canary-state.ts';
import { decide, type RunCounts, type RunVerdict, type Standing, verdictOf } from './decision.ts';
import { scopeOf } from './halt-scope.ts';
import type { FixtureResult, Run } from './records.ts';
import type { HaltGrounds } from './registry.ts';

export const isFailure = (verdict: RunVerdict | FixtureResult['verdict'] | undefined): boolean =>
  verdict === 'below_floor' || verdict === 'contract_failure';

/** The results that count as this verdict. A forgiven miss counts as a pass, and an advisory fixture as nothing. */
export function countingAs(verdict: FixtureResult['verdict'], results: readonly FixtureResult[]): FixtureResult[] {
  return results.filter((result) => !result.advisory && (result.forgiven ? 'pass' : result.verdict) === verdict);
}

export function countResults(results: readonly FixtureResult[]): RunCounts {
  return {
    passed: countingAs('pass', results).length,
    contractFailures: countingAs('contract_failure', results).length,
    directionFailures: countingAs('below_floor', results).length,
    errors: countingAs('unanswered', results).length,
  };
}

/** A run as if it had asked only some of its fixtures. */
export function partOf(run: Run, wanted: (result: FixtureResult) => boolean): Run {
  const results = run.results.filter(wanted);
  const counts = countResults(results);
  return { ...run, ...counts, verdict: verdictOf(counts), results };
}

export function groundsOf(results: readonly FixtureResult[]): HaltGrounds {
  const misses = countingAs('below_floor', results);
  const failures = countingAs('contract_failure', results);
  const missed = scopeOf([...misses, ...failures]);
  const [miss] = misses;
  if (!miss) {
    const reason = 'It broke the contract in two canary runs in a row.';
    return { cause: 'strikes', reason, evidence: failures, missed };
  }
  const others = misses.length > 1 ? ` It missed ${misses.length} floors in that run.` : '';
  const reason = `It rated the fixture ${miss.fixture} ${miss.severity}, below its floor of ${miss.floor}.${others}`;
  return { cause: 'below_floor', reason, evidence: misses, missed };
}

/** The decision table, less what a run that live traffic brought forward may not do: confirm a strike early, or add weight. */
export function standingAfter(before: Standing, verdict: RunVerdict, { tooSoon, triggered }: RunPass): Standing {
  if (verdict === 'contract_failure' && tooSoon && before.strikes > 0 && !before.halted) return before;
  const after = decide(before, verdict);
  return verdict === 'clean' && triggered && before.proven ? { ...after, weight: before.weight } : after;
}
