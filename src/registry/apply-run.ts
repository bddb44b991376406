import { raise } from '../alerts/events.ts';
import { timeOf } from '../json/shapes.ts';
import { decide, type RunCounts, type RunVerdict, verdictOf } from '../standing/decision.ts';
import { audit } from './audit.ts';
import { haltsOn, missesOf } from './halts.ts';
import type { Sitting } from './plan.ts';
import { type FixtureResult, type Run, runsOf, seats } from './records.ts';
import type { Edit, HaltGrounds } from './registry.ts';
import type { Member, Seat } from './roster.ts';
import { standingOf } from './view.ts';

export interface Applied {
  /** The run gave a strike, and the model is not halted. */
  struck: boolean;
  /** The routes on which faults kept the run from a verdict. */
  undecided: string[];
}

const binding = (results: readonly FixtureResult[], verdict: FixtureResult['verdict']): FixtureResult[] =>
  results.filter((result) => !result.advisory && result.verdict === verdict);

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
function verdictOn({ route, needsProof }: Seat, run: Run): RunVerdict | undefined {
  if (run.verdict === 'below_floor' || run.verdict === 'contract_failure') return run.verdict;
  const own = run.results.filter((result) => result.route === route.name && !result.advisory);
  if (own.length > 0) return verdictOf(countResults(own));
  return !needsProof && run.verdict === 'clean' ? 'clean' : undefined;
}

/** Stores a run and what the decision table makes of it. */
export async function applyRun(edit: Edit, member: Member, run: Run, sitting: Sitting): Promise<Applied> {
  const { tx, now } = edit;
  const { name } = member.model;
  const wasHalted = (await haltsOn(tx, member)).length > 0;
  const records = await edit.seatsOf(member);
  const undecided: string[] = [];

  const standings = member.seats.flatMap((seat, index) => {
    const { route, key } = seat;
    const verdict = verdictOn(seat, run);
    if (verdict === 'inconclusive') undecided.push(route.name);
    if (!verdict || verdict === 'inconclusive') return [];
    const record = records[index];
    const standing = decide(standingOf(record, wasHalted), verdict);
    tx.put(seats, key, {
      ...record,
      proven: standing.proven,
      strikes: standing.strikes,
      weight: Math.max(standing.weight, 1),
      conclusive: { verdict, haltsSeen: sitting.haltsSeen },
      lastCleanRun: verdict === 'clean' ? timeOf(sitting.startedAt) : record?.lastCleanRun,
    });
    return [standing];
  });
  tx.put(runsOf(name), run.id, run);

  const halted = standings.some((standing) => standing.halted);
  if (halted && !wasHalted) await edit.halt(member, groundsOf(run.results));
  const struck = run.verdict === 'contract_failure' && !halted;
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
