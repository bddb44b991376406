/** A minute, and a little for the difference between our clock and the provider's. */
const WINDOW_MS = 61_000;

/** Keeps this process's calls to one provider, live and canary together, within its `rpm`. */
export class RateLimiter {
  /** When each of the last `rpm` calls started, as a ring. */
  private readonly starts: number[] = [];
  private oldest = 0;

  constructor(
    private readonly rpm: number | undefined,
    /** A limiter for calls that come second. This one's calls count against it, and never wait for it. */
    readonly spare?: RateLimiter,
  ) {}

  /** When the next call may start. */
  get freeAt(): number {
    const start = this.starts[this.oldest];
    return start === undefined ? 0 : start + WINDOW_MS;
  }

  /** As `freeAt`, but a call that is dated in the future, by a clock that has since been set back, holds nothing up. */
  nextAt(now: number): number {
    return this.freeAt > now + 2 * WINDOW_MS ? 0 : this.freeAt;
  }

  take(now: number): void {
    if (this.rpm === undefined) return;
    this.spare?.take(now);
    this.starts[this.oldest] = now;
    this.oldest = (this.oldest + 1) % this.rpm;
  }
}
