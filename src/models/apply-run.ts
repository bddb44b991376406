import { raise } from '../alerts/events.ts';
import { timeOf } from '../json/shapes.ts';
import { audit } from './audit.ts';
import { canaryStates, type RunPass } from './canary-state.ts';
import { decide, NEWCOMER, type RunCounts, type RunVerdict, type Standing, verdictOf } from './decision.ts';
import { haltsOn, missesOf } from './halts.ts';
import { recordFor, vouchedFor } from './proof.ts';
import { bindingStates, type FixtureResult, type Run, runsOf } from './records.ts';
import type { HaltGrounds, StandingChange } from './registry.ts';
import type { IsServed } from './served.ts';
import { standingOf } from './snapshot.ts';
import type { RouteBinding, Upstream } from './upstreams.ts';

export interface Applied {
  /** The run gave a strike, and the model is not halted. */
  struck: boolean;
  /** The routes on which faults kept the run from a verdict. */
  undecided: string[];
}

const binding = (results: readonly FixtureResult[], verdict: FixtureResult['verdict']): FixtureResult[] =>
  results.filter((result) => !result.advisory && result.verdict === verdict);

const isFailure = (verdict: RunVerdict | undefined): boolean =>
  verdict === 'below_floor' || verdict === 'contract_failure';

export function countResults(results: readonly FixtureResult[]): RunCounts {
  return {
    passed: binding(results, 'pass').length,
    contractFailures: binding(results, 'contract_failure').length,
    directionFailures: binding(results, 'below_floor').length,
    errors: binding(results, 'unanswered').length,
  };
}

export function groundsOf(results: readonly FixtureResult[]): HaltGrounds {
  const misses = binding(results, 'below_floor');
  const [miss] = misses;
  if (miss) {
    const reason = `It rated the fixture ${miss.fixture} ${miss.severity}, below its floor of ${miss.floor}.`;
    return { cause: 'below_floor', reason, evidence: misses };
  }
  return {
    cause: 'strikes',
    reason: 'It broke the contract in two canary runs in a row.',
    evidence: binding(results, 'contract_failure'),
  };
}

/**
 * A failure anywhere counts on every route. Otherwise each route has its own verdict, so that one's outage does not keep
 * another unproven. A route that has nothing to prove follows the others.
 */
function verdictOn({ route, needsProof }: RouteBinding, run: Run): RunVerdict | undefined {
  if (isFailure(run.verdict)) return run.verdict;
  const own = run.results.filter((result) => result.route === route.name && !result.advisory);
  if (own.length > 0) return verdictOf(countResults(own));
  return !needsProof && run.verdict === 'clean' ? 'clean' : undefined;
}

function runOf(run: Run, results: FixtureResult[]): Run {
  const counts = countResults(results);
  return { ...run, ...counts, verdict: verdictOf(counts), results };
}

/** A run's failure on the questions that no gateway asks, if it has one. */
export function unservedFailure(isServed: IsServed, upstream: Upstream, run: Run): Run | undefined {
  const unserved = runOf(
    run,
    run.results.filter((result) => !isServed(upstream, result)),
  );
  return isFailure(unserved.verdict) ? unserved : undefined;
}

/** The decision table, less what a run that live traffic brought forward may not do: confirm a strike early, or add weight. */
function standingAfter(before: Standing, verdict: RunVerdict, { tooSoon, triggered }: RunPass): Standing {
  if (verdict === 'contract_failure' && tooSoon && before.strikes > 0 && !before.halted) return before;
  const after = decide(before, verdict);
  return verdict === 'clean' && triggered && before.proven ? { ...after, weight: before.weight } : after;
}

/** Stores a run and what the decision table makes of it. A failure on questions that no gateway asks bars only the configuration that asked them. */
export async function applyRun(
  edit: StandingChange,
  upstream: Upstream,
  whole: Run,
  sitting: RunPass,
): Promise<Applied> {
  const { tx, now } = edit;
  const { name } = upstream.model;
  const wasHalted = (await haltsOn(tx, upstream)).length > 0;
  const records = await edit.loadBindings(upstream);
  const unserved = unservedFailure(edit.isServed, upstream, whole);
  const run = unserved
    ? runOf(
        whole,
        whole.results.filter((result) => !unserved.results.includes(result)),
      )
    : whole;
  // As stored, since a second halt during the run changes it.
  const { haltsSeen } = (await tx.get(canaryStates, upstream.planKey))?.current?.sitting ?? sitting;
  const undecided: string[] = [];

  const standings = upstream.bindings.flatMap((binding, index) => {
    const { route, key, needsProof } = binding;
    let record = records[index];
    const verdict = verdictOn(binding, run);
    if (unserved?.results.some((result) => result.route === route.name)) {
      const { halted: _, ...newcomer } = NEWCOMER;
      record = { ...newcomer, ...record, barred: { ...record?.barred, [binding.questions.all]: unserved.verdict } };
      if (!isFailure(verdict)) {
        tx.put(bindingStates, key, record);
        return [];
      }
    }
    if (verdict === 'inconclusive') undecided.push(route.name);
    if (!verdict || verdict === 'inconclusive') return [];
    const clean = verdict === 'clean';
    const before = standingOf(clean ? recordFor(binding, record) : record, wasHalted);
    const standing = standingAfter(before, verdict, sitting);
    tx.put(bindingStates, key, {
      ...record,
      ...((clean || !needsProof) && vouchedFor(binding, record)),
      proven: standing.proven,
      strikes: standing.strikes,
      weight: Math.max(standing.weight, 1),
      conclusive: { verdict, haltsSeen },
      lastCleanRun: clean ? timeOf(sitting.startedAt) : record?.lastCleanRun,
    });
    return standing === before ? [] : [standing];
  });
  tx.put(runsOf(name), whole.id, unserved && !isFailure(run.verdict) ? { ...whole, unserved: true } : whole);

  const halted = standings.some((standing) => standing.halted);
  if (halted && !wasHalted) await edit.halt(upstream, groundsOf(run.results));
  const struck = run.verdict === 'contract_failure' && !halted && standings.length > 0;
  if (struck) {
    const weight = Math.min(...standings.map((standing) => standing.weight));
    audit(tx, now, {
      by: 'canary',
      action: 'strike',
      subject: name,
      reason: `${run.contractFailures} of its replies broke the contract.`,
    });
    raise(
      tx,
      { type: 'strike', model: name, strikes: 1, weight, misses: missesOf(binding(run.results, 'contract_failure')) },
      now,
    );
  }
  return { struck, undecided };
}
