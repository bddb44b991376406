import { exclusionFor, pickByWeight } from '../models/eligibility.ts';
import type { Pools, RouteCandidate } from '../models/snapshot.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Retry } from './retry.ts';

export interface SelectionInput {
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
  retries: ReadonlyMap<Upstream, Retry> | undefined;
  roll: number;
}

export type Step = { kind: 'ask'; upstream: Upstream } | { kind: 'wait'; ms: number } | { kind: 'give_up' };

/** A retry this near is waited for; before a later one, other models are asked. */
const PROMPT_RETRY_MS = 1000;
/** A conversation waits this long for its own model, since a move loses the prompt cache. */
const STAY_MS = 5000;
const FIRST_RUN_POLL_MS = 100;
/** Another request's trial may close a circuit at any moment. */
const RECOVERY_POLL_MS = 200;
/** The wait in an outage that has proved long: enough for one more trial to be made and accepted. */
const LONG_OUTAGE_WAIT_MS = 5000;
/** A recheck takes a few calls and the rest of its run. The official SDKs give up after ten minutes. */
const RECHECK_WAIT_MS = 300_000;

function readyAt({ upstream }: RouteCandidate, { now, retries }: SelectionInput): number {
  const { circuit, rateLimiter } = upstream;
  return Math.max(circuit.restUntil, circuit.openUntil, rateLimiter.nextAt(now), retries?.get(upstream)?.at ?? 0);
}

function isFailing({ upstream }: RouteCandidate, { now, retries }: SelectionInput): boolean {
  return upstream.circuit.isOpen(now) || retries?.get(upstream)?.lastResort === true;
}

function usable(pool: RouteCandidate[], input: SelectionInput): RouteCandidate[] {
  return pool.filter(
    (candidate) =>
      !exclusionFor(candidate, isFailing(candidate, input), input.prompt) && readyAt(candidate, input) < input.deadline,
  );
}

/** Until when a failing model is worth waiting for. The time counts from the outage's start, so later requests wait less. */
function recoveryDeadline({ upstream }: RouteCandidate, { deadline, delayedSince, outageMs }: SelectionInput): number {
  const { outage } = upstream.circuit;
  const own = Math.min(deadline, delayedSince + outageMs);
  if (!outage) return own;
  return Math.min(own, Math.max(outage.transient ? outage.since + outageMs : 0, delayedSince + LONG_OUTAGE_WAIT_MS));
}

function recovering(pool: RouteCandidate[], input: SelectionInput): RouteCandidate[] {
  return pool.filter(
    (candidate) =>
      isFailing(candidate, input) &&
      !exclusionFor(candidate, false, input.prompt) &&
      Math.max(input.now, readyAt(candidate, input)) < recoveryDeadline(candidate, input),
  );
}

function ask(pool: RouteCandidate[], input: SelectionInput): Step | undefined {
  const ready = pool.filter((candidate) => readyAt(candidate, input) <= input.now);
  const picked = pickByWeight(ready, input.roll);
  return picked && { kind: 'ask', upstream: picked.upstream };
}

function waitFor(pool: RouteCandidate[], input: SelectionInput): Step | undefined {
  if (pool.length === 0) return undefined;
  const soonest = Math.min(...pool.map((candidate) => readyAt(candidate, input)));
  return { kind: 'wait', ms: Math.ceil(soonest - input.now) };
}

function awaitFirstRun(pool: RouteCandidate[], { now, patientUntil }: SelectionInput): Step | undefined {
  const worthIt = now < patientUntil && pool.some(({ awaited }) => awaited);
  return worthIt ? { kind: 'wait', ms: FIRST_RUN_POLL_MS } : undefined;
}

function awaitRecovery({ primary, fallback }: Pools, input: SelectionInput): Step | undefined {
  const first = recovering(primary, input);
  const second = recovering(fallback, input);
  if (first.length + second.length === 0) return undefined;
  return ask(first, input) ?? ask(second, input) ?? { kind: 'wait', ms: RECOVERY_POLL_MS };
}

/** A wait for the verdict on a model that could take the request but for its recheck. */
export function awaitRecheck(
  pool: RouteCandidate[],
  { now, delayedSince, outageMs, prompt }: Pick<SelectionInput, 'now' | 'delayedSince' | 'outageMs' | 'prompt'>,
): Extract<Step, { kind: 'wait' }> | undefined {
  const worthIt = pool.some(
    (candidate) =>
      candidate.rechecking &&
      !exclusionFor({ ...candidate, rechecking: false }, false, prompt) &&
      now < delayedSince + (candidate.verdictNear ? RECHECK_WAIT_MS : outageMs),
  );
  return worthIt ? { kind: 'wait', ms: RECOVERY_POLL_MS } : undefined;
}

/** Whether a conversation's own model is worth staying with, though another could take over. */
export function isWorthKeeping(candidate: RouteCandidate, input: SelectionInput): boolean {
  return usable([candidate], input).length > 0 && readyAt(candidate, input) <= input.now + STAY_MS;
}

/**
 * What a request does next: a retry, then the other eligible models by weight, then the fallback pool, then a wait for
 * a failing model to recover, for a recheck's verdict, or for a model that is only rate-limited.
 */
export function nextStep(pools: Pools, input: SelectionInput): Step {
  const { primary, fallback } = pools;
  const { now, deadline, retries } = input;
  if (now >= deadline) return { kind: 'give_up' };
  const first = usable(primary, input);
  const usual = retries ? undefined : ask(first, input);
  if (usual) return usual;
  const second = usable(fallback, input);
  const all = [...first, ...second];
  const prompt = all.filter(
    (candidate) => retries?.has(candidate.upstream) && readyAt(candidate, input) <= now + PROMPT_RETRY_MS,
  );
  return (
    ask(prompt, input) ??
    waitFor(prompt, input) ??
    ask(first, input) ??
    awaitFirstRun(primary, input) ??
    ask(second, input) ??
    awaitFirstRun(fallback, input) ??
    awaitRecovery(pools, input) ??
    awaitRecheck(
      pools.all.filter(({ upstream }) => (retries?.get(upstream)?.at ?? 0) < deadline),
      input,
    ) ??
    waitFor(all, input) ?? { kind: 'give_up' }
  );
}
