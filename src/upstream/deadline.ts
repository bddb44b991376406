import { type FaultOutcome, fault } from './faults.ts';
import type { Call, CallSettings } from './types.ts';

/** A call's three limits on one timer, which a token does not have to reset. Times are in milliseconds. */
export class Deadline {
  private timer: NodeJS.Timeout | undefined = undefined;
  private readonly started = performance.now();
  private limit: number;
  /** The limit once tokens flow. */
  private readonly streamLimit: number;
  private awaiting: 'firstToken' | 'stall' | undefined;
  /** Since the start. */
  private lastToken = 0;
  private pausedAt: number | undefined = undefined;

  constructor(
    call: Call,
    private readonly timeouts: CallSettings['timeouts'],
    private readonly expire: (result: FaultOutcome) => void,
  ) {
    this.streamLimit = call.timeoutMs ?? timeouts.attempt;
    this.limit = Math.min(this.streamLimit, timeouts.attempt);
    this.awaiting = call.request.stream ? 'firstToken' : undefined;
    this.arm(0);
  }

  elapsed(): number {
    return performance.now() - this.started;
  }

  /** A token has come, and the next is due within the stall limit, unless the model is thinking. From here on, only the request's own time bounds the call. */
  progress(thinking: boolean): void {
    this.lastToken = this.elapsed();
    if (this.awaiting === 'stall' && !thinking) return;
    this.awaiting = thinking ? 'firstToken' : 'stall';
    this.limit = this.streamLimit;
    this.arm(this.lastToken);
  }

  /** No token is due, because the reply is not a stream. */
  relax(): void {
    this.awaiting = undefined;
  }

  /** While the client holds a stream up, the provider is not stalling. The call's limit still runs. */
  pause(): void {
    this.pausedAt ??= this.elapsed();
  }

  resume(): void {
    const now = this.elapsed();
    this.lastToken = Math.min(now, this.lastToken + now - (this.pausedAt ?? now));
    this.pausedAt = undefined;
  }

  clear(): void {
    clearTimeout(this.timer);
  }

  private due(now: number): number {
    if (!this.awaiting) return this.limit;
    const paused = now - (this.pausedAt ?? now);
    return Math.min(this.limit, this.lastToken + paused + this.timeouts[this.awaiting]);
  }

  private arm(now: number): void {
    this.clear();
    this.timer = setTimeout(() => this.check(), Math.ceil(this.due(now) - now));
  }

  private check(): void {
    const now = this.elapsed();
    if (now < this.due(now)) this.arm(now);
    else this.expire(fault('timeout', this.missed(now)));
  }

  private missed(now: number): string {
    if (now >= this.limit) return `no whole reply came within ${Math.round(this.limit)} ms`;
    if (this.awaiting === 'stall') return `the stream stalled for ${this.timeouts.stall} ms`;
    return `no token came within ${this.timeouts.firstToken} ms`;
  }
}
