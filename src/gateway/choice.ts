import type { Member } from '../registry/roster.ts';
import type { Pools, RouteCandidate } from '../registry/view.ts';
import { barOf, pickByWeight } from '../standing/eligibility.ts';

export interface Situation {
  now: number;
  deadline: number;
  /** Until when a request waits for a model's first run. */
  patientUntil: number;
  prompt: { longerThan(chars: number): boolean };
  /** When this request may ask a model again; infinite for never. One that it has not asked is absent. */
  againAt: ReadonlyMap<Member, number> | undefined;
  roll: number;
}

export type Step = { kind: 'ask'; member: Member } | { kind: 'wait'; ms: number } | { kind: 'give_up' };

/** A retry this near is waited for; before a later one, other models are asked. */
const PROMPT_RETRY_MS = 1000;
const FIRST_RUN_POLL_MS = 100;

function readyAt({ member }: RouteCandidate, { againAt }: Situation): number {
  return Math.max(member.circuit.restUntil, member.pace.freeAt, againAt?.get(member) ?? 0);
}

function usable(pool: RouteCandidate[], situation: Situation): RouteCandidate[] {
  const { now, deadline, prompt } = situation;
  return pool.filter(
    (candidate) =>
      !barOf(candidate, candidate.member.circuit.isOpen(now), prompt) && readyAt(candidate, situation) < deadline,
  );
}

function ask(pool: RouteCandidate[], situation: Situation): Step | undefined {
  const ready = pool.filter((candidate) => readyAt(candidate, situation) <= situation.now);
  const picked = pickByWeight(ready, situation.roll);
  return picked && { kind: 'ask', member: picked.member };
}

function waitFor(pool: RouteCandidate[], situation: Situation): Step | undefined {
  if (pool.length === 0) return undefined;
  return { kind: 'wait', ms: Math.min(...pool.map((candidate) => readyAt(candidate, situation))) - situation.now };
}

function awaitFirstRun(pool: RouteCandidate[], { now, patientUntil }: Situation): Step | undefined {
  const worthIt = now < patientUntil && pool.some(({ awaited }) => awaited);
  return worthIt ? { kind: 'wait', ms: FIRST_RUN_POLL_MS } : undefined;
}

/** What a request does next: a retry, then the other eligible models by weight, then the fallback pool, then a wait for any of them. */
export function nextStep({ primary, fallback }: Pools, situation: Situation): Step {
  const { now, deadline, againAt } = situation;
  if (now >= deadline) return { kind: 'give_up' };
  const first = usable(primary, situation);
  const usual = againAt ? undefined : ask(first, situation);
  if (usual) return usual;
  const second = usable(fallback, situation);
  const all = [...first, ...second];
  const retries = all.filter(
    (candidate) => againAt?.has(candidate.member) && readyAt(candidate, situation) <= now + PROMPT_RETRY_MS,
  );
  return (
    ask(retries, situation) ??
    waitFor(retries, situation) ??
    ask(first, situation) ??
    awaitFirstRun(primary, situation) ??
    ask(second, situation) ??
    awaitFirstRun(fallback, situation) ??
    waitFor(all, situation) ?? { kind: 'give_up' }
  );
}
