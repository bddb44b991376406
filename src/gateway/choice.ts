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

/** What a request does next: a retry, then the other eligible models by weight, then the fallback pool, then a wait for any of them. */
export function nextStep({ primary, fallback }: Pools, situation: Situation): Step {
  const { now, deadline, againAt } = situation;
  if (now >= deadline) return { kind: 'give_up' };
  const readyAt = ({ member }: RouteCandidate): number =>
    Math.max(member.circuit.restUntil, member.pace.freeAt, againAt?.get(member) ?? 0);
  const usable = (candidate: RouteCandidate): boolean =>
    !barOf(candidate, candidate.member.circuit.isOpen(now), situation.prompt) && readyAt(candidate) < deadline;
  const ask = (pool: RouteCandidate[]): Step | undefined => {
    const picked = pickByWeight(
      pool.filter((candidate) => readyAt(candidate) <= now),
      situation.roll,
    );
    return picked && { kind: 'ask', member: picked.member };
  };
  const waitFor = (pool: RouteCandidate[]): Step | undefined =>
    pool.length > 0 ? { kind: 'wait', ms: Math.min(...pool.map(readyAt)) - now } : undefined;
  const awaitFirstRun = (pool: RouteCandidate[]): Step | undefined =>
    now < situation.patientUntil && pool.some(({ awaited }) => awaited)
      ? { kind: 'wait', ms: FIRST_RUN_POLL_MS }
      : undefined;

  const first = primary.filter(usable);
  if (!againAt) {
    const usual = ask(first);
    if (usual) return usual;
  }
  const second = fallback.filter(usable);
  const all = [...first, ...second];
  const retries = all.filter(
    (candidate) => againAt?.has(candidate.member) && readyAt(candidate) <= now + PROMPT_RETRY_MS,
  );
  return (
    ask(retries) ??
    waitFor(retries) ??
    ask(first) ??
    awaitFirstRun(primary) ??
    ask(second) ??
    awaitFirstRun(fallback) ??
    waitFor(all) ?? { kind: 'give_up' }
  );
}
