import type { Fault } from './types.ts';

const WINDOW = 10;
const FAULTS_TO_OPEN = 5;
const FIRST_OPEN_MS = 1000;
const LONGEST_OPEN_MS = 2000;
/** A bad key or an empty balance does not mend in seconds. */
const ACCOUNT_OPEN_MS = 30_000;
/** A Retry-After longer than this counts as an open circuit. */
const LONGEST_WAIT_MS = 30_000;
/** So that one absurd header cannot take a model out for days. */
const LONGEST_REST_MS = 3_600_000;
/** After this long without a fault, the next one begins a new outage. */
const OUTAGE_GAP_MS = 30_000;
/** A clock that goes back by more than this has been corrected. */
const CLOCK_STEP_MS = 5000;

type State =
  | { kind: 'closed'; faulted: boolean[] }
  | {
      kind: 'open';
      until: number;
      forMs: number;
      /** When the trial under way will have run for so long without a fault that the model is taken to be working on it. */
      acceptedAt?: number | undefined;
    };

/** The faults since a model's last answer. */
export interface Outage {
  since: number;
  lastFaultAt: number;
  lastLatencyMs: number;
  /** The last fault is of a kind that passes by itself. */
  transient: boolean;
}

/** Whether the same call may well succeed in a few seconds. A refused connection and a proxy's 504 are how a restart looks. */
export function isTransient({ retryable, code, status }: Fault): boolean {
  return retryable || code === (status === undefined ? 'network' : 'timeout');
}

/** One model's transport health, as this process has seen it. It opens and closes by itself, and is never a halt. */
export class Circuit {
  /** When the provider's last Retry-After runs out. */
  restUntil = 0;
  outage: Outage | undefined = undefined;
  private state: State = { kind: 'closed', faulted: [] };
  private lastUsedAt = 0;

  /** When the faults so far allow the next call, Retry-After aside. */
  get openUntil(): number {
    const { state } = this;
    return state.kind === 'open' ? Math.min(state.until, state.acceptedAt ?? state.until) : 0;
  }

  isOpen(now: number): boolean {
    if (now < this.lastUsedAt - CLOCK_STEP_MS) this.reset();
    return now < this.openUntil || this.restUntil - now > LONGEST_WAIT_MS;
  }

  /** Open, or letting a trial through but not yet answered. */
  isTripped(now: number): boolean {
    return this.state.kind === 'open' || this.isOpen(now);
  }

  /** A call is starting. On an open circuit it is the trial, and the next one waits another period. */
  calling(now: number): void {
    const { state, outage } = this;
    this.lastUsedAt = now;
    if (outage && now - outage.lastFaultAt > OUTAGE_GAP_MS) this.outage = undefined;
    if (state.kind !== 'open') return;
    state.forMs = Math.max(state.forMs, Math.min(state.forMs * 2, LONGEST_OPEN_MS));
    state.until = now + state.forMs;
    // A slow model answers its trial minutes later, and the other requests cannot wait for that.
    if (outage) state.acceptedAt ??= state.until + 2 * outage.lastLatencyMs;
  }

  answered(): void {
    this.outage = undefined;
    if (this.state.kind === 'open') this.state = { kind: 'closed', faulted: [] };
    else if (this.state.faulted.length > 0) this.note(this.state.faulted, false);
  }

  faulted(fault: Fault, now: number, latencyMs: number): void {
    if (fault.requestCaused || fault.pathOnly) return;
    this.lastUsedAt = now;
    const since = this.outage?.since ?? now;
    this.outage = { since, lastFaultAt: now, lastLatencyMs: latencyMs, transient: isTransient(fault) };
    if (fault.retryAfterMs)
      this.restUntil = Math.max(this.restUntil, now + Math.min(fault.retryAfterMs, LONGEST_REST_MS));
    if (this.state.kind === 'open') this.state.acceptedAt = undefined;
    else if (this.note(this.state.faulted, true) >= FAULTS_TO_OPEN) {
      const forMs = fault.code === 'bad_key' || fault.code === 'no_credit' ? ACCOUNT_OPEN_MS : FIRST_OPEN_MS;
      this.state = { kind: 'open', until: now + forMs, forMs };
    }
  }

  /** Times that were taken before a clock was set back would keep the model out until it caught up. */
  private reset(): void {
    this.restUntil = 0;
    this.lastUsedAt = 0;
    this.outage = undefined;
    this.state = { kind: 'closed', faulted: [] };
  }

  /** Adds an outcome to the window, and counts the faults in it. A window with none is kept empty. */
  private note(window: boolean[], faulted: boolean): number {
    if (window.push(faulted) > WINDOW) window.shift();
    const faults = window.filter(Boolean).length;
    if (faults === 0) window.length = 0;
    return faults;
  }
}
