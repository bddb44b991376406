import { isTransient } from '../upstream/circuit.ts';
import type { Fault } from '../upstream/types.ts';

/** What one request may still do with a model that it has asked. */
export interface Retry {
  /** When it may ask again; infinite for never. */
  at: number;
  /** It asks again only if it has nowhere else to go. */
  lastResort: boolean;
  faults: number;
}

export const NO_RETRY: Retry = { at: Number.POSITIVE_INFINITY, lastResort: true, faults: 0 };

const FIRST_RETRY_JITTER_MS = 200;
/** For a 429 that does not say how long to wait. */
const RATE_LIMIT_WAIT_MS = 2000;
const FIRST_BACKOFF_MS = 1000;
const LONGEST_BACKOFF_MS = 4000;
/** A cut reply is paid for, so it is asked for only this often. The waits between add up to over 5 s. */
const MAX_BROKEN_REPLIES = 5;

/** The first retry is prompt. Later ones back off, and come after every other model. `roll` is in [0, 1). */
export function retryAfter(fault: Fault, earlier: Retry | undefined, now: number, roll: number): Retry {
  const faults = (earlier?.faults ?? 0) + 1;
  if (!isTransient(fault) || (fault.code === 'bad_response' && faults >= MAX_BROKEN_REPLIES)) return NO_RETRY;
  const asked = fault.retryAfterMs ?? (fault.code === 'rate_limited' ? RATE_LIMIT_WAIT_MS : undefined);
  if (faults === 1) return { at: now + (asked ?? roll * FIRST_RETRY_JITTER_MS), lastResort: !fault.retryable, faults };
  const backoff = Math.min(FIRST_BACKOFF_MS * 2 ** (faults - 2), LONGEST_BACKOFF_MS) * (0.75 + roll / 2);
  return { at: now + Math.max(asked ?? 0, backoff), lastResort: true, faults };
}
