import { timeOf } from '../json/shapes.ts';
import type { RunPass } from './canary-state.ts';
import { decide, NEWCOMER, type RunVerdict, type Standing } from './decision.ts';
import { recordObservedRun } from './observed-runs.ts';
import { recordFor, vouchedFor } from './proof.ts';
import { type BindingState, bindingStates, type Run } from './records.ts';
import type { StandingChange } from './registry.ts';
import { groundsOf, partOf, standingAfter } from './run-verdict.ts';
import { standingOf } from './snapshot.ts';
import type { RouteBinding, Upstream } from './upstreams.ts';

/** What a run made of a model's standing on one route. */
export interface Transition {
  binding: RouteBinding;
  verdict: RunVerdict;
  before: Standing;
  after: Standing;
}

/** The standing that the decision table is played on where the model is only observed. Nothing obeys it. */
export function observedStanding(record: BindingState | undefined): Standing {
  return { ...NEWCOMER, strikes: record?.observed?.strikes ?? 0 };
}

/**
 * Records what enforcing would have made of a run, on a route where the model is only observed. For the day that the
 * route enforces, a clean run is kept as proof, and a run that would have halted takes that proof away.
 */
export async function applyObserved(
  { tx, isServed }: StandingChange,
  { upstream, binding, record }: { upstream: Upstream; binding: RouteBinding; record: BindingState | undefined },
  whole: Run,
  pass: RunPass,
): Promise<Transition | undefined> {
  const { route, key, questions } = binding;
  const { model } = upstream;
  const { verdict, results } = partOf(whole, (result) => result.route === route.name && !result.advisory);
  if (results.length === 0) return undefined;
  const before = observedStanding(record);
  const after = standingAfter(before, verdict, pass);
  const { cause, reason, evidence } = groundsOf(results);

  const { halted: _, ...newcomer } = NEWCOMER;
  const next: BindingState = { ...newcomer, ...record, observed: { strikes: after.strikes } };
  if (verdict !== 'inconclusive') next.conclusive = { verdict, haltsSeen: pass.haltsSeen };
  if (verdict === 'clean') {
    const enforced = { ...binding, observed: false, needsProof: route.fixtures.length > 0 };
    const { proven, weight, strikes } = decide(standingOf(recordFor(enforced, record), false), verdict);
    Object.assign(next, vouchedFor(enforced, record), { proven, weight, strikes });
    next.lastCleanRun = timeOf(pass.startedAt);
  } else if (after.halted) {
    next.barred = { ...record?.barred, [questions.all]: verdict };
    if (evidence.some((miss) => isServed(upstream, miss))) next.proven = false;
  }
  tx.put(bindingStates, key, next);

  const disputed = results.filter((result) => result.disputed).map(({ fixture }) => fixture);
  // An outage would add a row at each try.
  if (verdict !== 'inconclusive' || pass.runs === 0) {
    const fixtures = evidence.map(({ fixture }) => fixture);
    await recordObservedRun(tx, route.name, {
      id: whole.id,
      at: whole.finishedAt,
      model: model.name,
      shadow: ![...route.models, ...route.fallback].includes(model),
      verdict,
      halt: after.halted ? { cause: cause === 'strikes' ? cause : 'below_floor', reason, fixtures } : undefined,
      disputed,
    });
  }
  return { binding, verdict, before, after };
}
