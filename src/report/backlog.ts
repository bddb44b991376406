import pLimit from 'p-limit';

export const BACKLOG_LIMITS = { calls: 8, requests: 256, bytes: 32 * 1024 * 1024 };

/** The requests that one shadow has yet to answer, those under way included. */
export class Backlog {
  private readonly limit = pLimit(BACKLOG_LIMITS.calls);
  private requests = 0;
  private bytes = 0;

  /** Runs `work` in its turn. Undefined when there is no room for it. */
  add(bytes: number, work: () => Promise<void>): Promise<void> | undefined {
    if (this.requests >= BACKLOG_LIMITS.requests || this.bytes + bytes > BACKLOG_LIMITS.bytes) return undefined;
    this.requests++;
    this.bytes += bytes;
    return this.limit(work).finally(() => {
      this.requests--;
      this.bytes -= bytes;
    });
  }
}
