import type { Member } from '../registry/roster.ts';
import type { Pools, RouteCandidate } from '../registry/view.ts';
import { barOf, pickByWeight } from '../standing/eligibility.ts';
import type { Retry } from './retry.ts';

export interface Situation {
  now: number;
  deadline: number;
  /** Until when a request waits for a model's first run. */
  patientUntil: number;
  prompt: { longerThan(chars: number): boolean };
  /** Since when it has been meeting faults or waiting. */
  delayedSince: number;
  /** How long it waits for a failing model to recover. */
  outageMs: number;
  /** A model that this request has not asked is absent. */
  retries: ReadonlyMap<Member, Retry> | undefined;
  roll: number;
}

export type Step = { kind: 'ask'; member: Member } | { kind: 'wait'; ms: number } | { kind: 'give_up' };

/** A retry this near is waited for; before a later one, other models are asked. */
const PROMPT_RETRY_MS = 1000;
const FIRST_RUN_POLL_MS = 100;
/** Another request's trial may close a circuit at any moment. */
const RECOVERY_POLL_MS = 200;
/** The wait in an outage that has proved long: enough for one more trial to be made and accepted. */
const LONG_OUTAGE_WAIT_MS = 5000;

function readyAt({ member }: RouteCandidate, { now, retries }: Situation): number {
  const { circuit, pace } = member;
  return Math.max(circuit.restUntil, circuit.openUntil, pace.nextAt(now), retries?.get(member)?.at ?? 0);
}

function isFailing({ member }: RouteCandidate, { now, retries }: Situation): boolean {
  return member.circuit.isOpen(now) || retries?.get(member)?.lastResort === true;
}

function usable(pool: RouteCandidate[], situation: Situation): RouteCandidate[] {
  return pool.filter(
    (candidate) =>
      !barOf(candidate, isFailing(candidate, situation), situation.prompt) &&
      readyAt(candidate, situation) < situation.deadline,
  );
}

/** Until when a failing model is worth waiting for. The time counts from the outage's start, so later requests wait less. */
function recoveryDeadline({ member }: RouteCandidate, { deadline, delayedSince, outageMs }: Situation): number {
  const { outage } = member.circuit;
  const own = Math.min(deadline, delayedSince + outageMs);
  if (!outage) return own;
  return Math.min(own, Math.max(outage.transient ? outage.since + outageMs : 0, delayedSince + LONG_OUTAGE_WAIT_MS));
}

function recovering(pool: RouteCandidate[], situation: Situation): RouteCandidate[] {
  return pool.filter(
    (candidate) =>
      isFailing(candidate, situation) &&
      !barOf(candidate, false, situation.prompt) &&
      Math.max(situation.now, readyAt(candidate, situation)) < recoveryDeadline(candidate, situation),
  );
}

function ask(pool: RouteCandidate[], situation: Situation): Step | undefined {
  const ready = pool.filter((candidate) => readyAt(candidate, situation) <= situation.now);
  const picked = pickByWeight(ready, situation.roll);
  return picked && { kind: 'ask', member: picked.member };
}

function waitFor(pool: RouteCandidate[], situation: Situation): Step | undefined {
  if (pool.length === 0) return undefined;
  const soonest = Math.min(...pool.map((candidate) => readyAt(candidate, situation)));
  return { kind: 'wait', ms: Math.ceil(soonest - situation.now) };
}

function awaitFirstRun(pool: RouteCandidate[], { now, patientUntil }: Situation): Step | undefined {
  const worthIt = now < patientUntil && pool.some(({ awaited }) => awaited);
  return worthIt ? { kind: 'wait', ms: FIRST_RUN_POLL_MS } : undefined;
}

function awaitRecovery({ primary, fallback }: Pools, situation: Situation): Step | undefined {
  const first = recovering(primary, situation);
  const second = recovering(fallback, situation);
  if (first.length + second.length === 0) return undefined;
  return ask(first, situation) ?? ask(second, situation) ?? { kind: 'wait', ms: RECOVERY_POLL_MS };
}

/**
 * What a request does next: a retry, then the other eligible models by weight, then the fallback pool, then a wait for
 * a failing model to recover, or for one that is only rate-limited.
 */
export function nextStep(pools: Pools, situation: Situation): Step {
  const { primary, fallback } = pools;
  const { now, deadline, retries } = situation;
  if (now >= deadline) return { kind: 'give_up' };
  const first = usable(primary, situation);
  const usual = retries ? undefined : ask(first, situation);
  if (usual) return usual;
  const second = usable(fallback, situation);
  const all = [...first, ...second];
  const prompt = all.filter(
    (candidate) => retries?.has(candidate.member) && readyAt(candidate, situation) <= now + PROMPT_RETRY_MS,
  );
  return (
    ask(prompt, situation) ??
    waitFor(prompt, situation) ??
    ask(first, situation) ??
    awaitFirstRun(primary, situation) ??
    ask(second, situation) ??
    awaitFirstRun(fallback, situation) ??
    awaitRecovery(pools, situation) ??
    waitFor(all, situation) ?? { kind: 'give_up' }
  );
}
