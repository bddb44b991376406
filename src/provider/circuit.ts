import type { Fault } from './types.ts';

const WINDOW = 10;
const FAULTS_TO_OPEN = 5;
const FIRST_OPEN_MS = 1000;
const LONGEST_OPEN_MS = 5000;
/** A bad key or an empty balance does not mend in seconds. */
const ACCOUNT_OPEN_MS = 30_000;
/** A request waits out a Retry-After up to this long; a longer one counts as an open circuit. */
const LONGEST_WAIT_MS = 30_000;
/** So that one absurd header cannot take a model out for days. */
const LONGEST_REST_MS = 3_600_000;

type State = { kind: 'closed'; faulted: boolean[] } | { kind: 'open'; until: number; forMs: number };

/** One model's transport health, as this process has seen it. It opens and closes by itself, and is never a halt. */
export class Circuit {
  /** When the provider's last Retry-After runs out. */
  restUntil = 0;
  private state: State = { kind: 'closed', faulted: [] };

  isOpen(now: number): boolean {
    return (this.state.kind === 'open' && now < this.state.until) || this.restUntil - now > LONGEST_WAIT_MS;
  }

  /** Open, or letting a trial through but not yet answered. */
  isTripped(now: number): boolean {
    return this.state.kind === 'open' || this.isOpen(now);
  }

  /** A call is starting. On an open circuit it is the trial, and the next one waits another period. */
  calling(now: number): void {
    if (this.state.kind !== 'open') return;
    const forMs = Math.max(this.state.forMs, Math.min(this.state.forMs * 2, LONGEST_OPEN_MS));
    this.state = { kind: 'open', until: now + forMs, forMs };
  }

  answered(): void {
    if (this.state.kind === 'open') this.state = { kind: 'closed', faulted: [] };
    else if (this.state.faulted.length > 0) this.note(this.state.faulted, false);
  }

  faulted(fault: Fault, now: number): void {
    if (fault.requestCaused) return;
    if (fault.retryAfterMs)
      this.restUntil = Math.max(this.restUntil, now + Math.min(fault.retryAfterMs, LONGEST_REST_MS));
    if (this.state.kind === 'open' || this.note(this.state.faulted, true) < FAULTS_TO_OPEN) return;
    const forMs = fault.code === 'bad_key' || fault.code === 'no_credit' ? ACCOUNT_OPEN_MS : FIRST_OPEN_MS;
    this.state = { kind: 'open', until: now + forMs, forMs };
  }

  /** Adds an outcome to the window, and counts the faults in it. A window with none is kept empty. */
  private note(window: boolean[], faulted: boolean): number {
    if (window.push(faulted) > WINDOW) window.shift();
    const faults = window.filter(Boolean).length;
    if (faults === 0) window.length = 0;
    return faults;
  }
}
