import { raise } from '../alerts/events.ts';
import { timeOf } from '../json/shapes.ts';
import { applyObserved, observedStanding, type Transition } from './apply-observed.ts';
import { audit } from './audit.ts';
import { canaryStates, type RunPass } from './canary-state.ts';
import { NEWCOMER, type RunVerdict } from './decision.ts';
import { obeys, scopeOf } from './halt-scope.ts';
import { haltsOn, missesOf } from './halts.ts';
import { recordFor, vouchedFor } from './proof.ts';
import { type BindingState, bindingStates, type FixtureResult, type Halt, type Run, runsOf } from './records.ts';
import type { StandingChange } from './registry.ts';
import { countingAs, groundsOf, isFailure, partOf, standingAfter } from './run-verdict.ts';
import type { IsServed } from './served.ts';
import { type ModelSnapshot, standingOf } from './snapshot.ts';
import type { RouteBinding, Upstream } from './upstreams.ts';

export interface Applied {
  /** The run gave a strike on a route where the model is not halted. */
  struck: boolean;
  /** On some route, the run neither confirmed nor cleared an earlier strike. */
  strikeStands?: boolean;
  /** The routes on which faults kept the run from a verdict. */
  undecided: string[];
}

/** The part of a run that may change standing, and the part that failed questions which no gateway asks. */
interface Parts {
  run: Run;
  unserved: Run | undefined;
}

/** Whether a miss counts on this route: one of its own does, and under `halts: all` so does one on any route that enforces. */
export function countsOn({ route, observed }: RouteBinding, miss: Pick<FixtureResult, 'route' | 'observed'>): boolean {
  return route.name === miss.route || (route.halts === 'all' && !observed && !miss.observed);
}

/** Whether a contract failure on that route would be the strike that halts. */
export function isLastStrike(
  { upstream, bindings }: ModelSnapshot,
  miss: Pick<FixtureResult, 'route' | 'observed'>,
  pass: RunPass,
): boolean {
  return upstream.bindings.some((binding) => {
    const record = bindings.get(binding.route.name);
    const before = binding.observed ? observedStanding(record) : standingOf(record, false);
    return countsOn(binding, miss) && standingAfter(before, 'contract_failure', pass).halted;
  });
}

/**
 * Short of a failure that counts there, each route has its own verdict, so that one's outage does not keep another
 * unproven. A route that has nothing to prove follows the others.
 */
function verdictOn(binding: RouteBinding, run: Run): RunVerdict | undefined {
  const { verdict } = partOf(run, (result) => countsOn(binding, result));
  if (isFailure(verdict)) return verdict;
  const own = partOf(run, (result) => result.route === binding.route.name && !result.advisory);
  if (own.results.length > 0) return own.verdict;
  return !binding.needsProof && run.verdict === 'clean' ? 'clean' : undefined;
}

/** A run's failure on the questions that no gateway asks, if it has one. */
export function unservedFailure(isServed: IsServed, upstream: Upstream, run: Run): Run | undefined {
  const unserved = partOf(run, (result) => !result.observed && !isServed(upstream, result));
  return isFailure(unserved.verdict) ? unserved : undefined;
}

function applyEnforced(
  { tx }: StandingChange,
  { binding, record: stored, halted }: { binding: RouteBinding; record: BindingState | undefined; halted: boolean },
  { run, unserved }: Parts,
  pass: RunPass,
): Transition | undefined {
  const { route, key, needsProof } = binding;
  let record = stored?.observed ? { ...stored, observed: undefined } : stored;
  let verdict = verdictOn(binding, run);
  if (unserved?.results.some((result) => result.route === route.name)) {
    const { halted: _, ...newcomer } = NEWCOMER;
    record = { ...newcomer, ...record, barred: { ...record?.barred, [binding.questions.all]: unserved.verdict } };
    if (!isFailure(verdict)) verdict = undefined;
  }
  const clean = verdict === 'clean';
  const before = standingOf(clean ? recordFor(binding, record) : record, halted);
  if (!verdict || verdict === 'inconclusive') {
    if (record && record !== stored) tx.put(bindingStates, key, record);
    return verdict && { binding, verdict, before, after: before };
  }
  const after = standingAfter(before, verdict, pass);
  tx.put(bindingStates, key, {
    ...record,
    ...((clean || !needsProof) && vouchedFor(binding, record)),
    proven: after.proven,
    strikes: after.strikes,
    weight: Math.max(after.weight, 1),
    conclusive: { verdict, haltsSeen: pass.haltsSeen },
    lastCleanRun: clean ? timeOf(pass.startedAt) : record?.lastCleanRun,
  });
  return { binding, verdict, before, after };
}

/** Places the halt that the decision table calls for, if any. It names the routes whose own fixtures halted the model. */
function haltIfDue(
  edit: StandingChange,
  upstream: Upstream,
  run: Run,
  enforced: Transition[],
): Promise<Halt> | undefined {
  const halted = enforced.filter(({ before, after }) => after.halted && !before.halted);
  if (halted.length === 0) return undefined;
  const counted = run.results.filter((result) => halted.some(({ binding }) => countsOn(binding, result)));
  const grounds = groundsOf(counted);
  const missed = grounds.missed?.filter((miss) => halted.some(({ binding }) => binding.route.name === miss.route));
  return edit.halt(upstream, { ...grounds, missed: scopeOf(missed ?? []) });
}

function announceStrike({ tx, now }: StandingChange, model: string, run: Run, struck: Transition[]): void {
  const failures = countingAs('contract_failure', run.results);
  const weight = Math.min(...struck.map(({ after }) => after.weight));
  const strikes = Math.max(...struck.map(({ after }) => after.strikes));
  const reason = `${failures.length} of its replies broke the contract.`;
  audit(tx, now, { by: 'canary', action: 'strike', subject: model, reason });
  raise(tx, { type: 'strike', model, strikes, weight, misses: missesOf(failures) }, now);
}

/** Stores a run and what the decision table makes of it. A failure on questions that no gateway asks bars only the configuration that asked them. */
export async function applyRun(edit: StandingChange, upstream: Upstream, whole: Run, began: RunPass): Promise<Applied> {
  const { tx } = edit;
  const { name } = upstream.model;
  const halts = await haltsOn(tx, upstream);
  const isHalted = ({ route }: RouteBinding): boolean => halts.some((halt) => obeys(route, halt, upstream));
  const records = await edit.loadBindings(upstream);
  const unserved = unservedFailure(edit.isServed, upstream, whole);
  const run = partOf(whole, (result) => !result.observed && !unserved?.results.includes(result));
  // As stored, since a second halt during the run changes it.
  const { haltsSeen } = (await tx.get(canaryStates, upstream.canaryKey))?.current?.sitting ?? began;
  const pass = { ...began, haltsSeen };

  const transitions: Transition[] = [];
  for (const [index, binding] of upstream.bindings.entries()) {
    const record = records[index];
    const transition = binding.observed
      ? await applyObserved(edit, { upstream, binding, record }, whole, pass)
      : applyEnforced(edit, { binding, record, halted: isHalted(binding) }, { run, unserved }, pass);
    if (transition) transitions.push(transition);
  }
  tx.put(runsOf(name), whole.id, unserved && !isFailure(run.verdict) ? { ...whole, unserved: true } : whole);

  const enforced = transitions.filter(({ binding }) => !binding.observed);
  const placed = await haltIfDue(edit, upstream, run, enforced);
  if (placed) halts.push(placed);
  const serving = transitions.filter(({ binding, after }) => !after.halted && !isHalted(binding));
  const struck = serving.filter(({ before, after }) => after.strikes > before.strikes);
  const announced = struck.filter(({ binding }) => !binding.observed);
  if (announced.length > 0) announceStrike(edit, name, run, announced);
  return {
    struck: struck.length > 0,
    strikeStands: serving.some(({ before, after }) => after === before && after.strikes > 0),
    undecided: transitions.filter(({ verdict }) => verdict === 'inconclusive').map(({ binding }) => binding.route.name),
  };
}
