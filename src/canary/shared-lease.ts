import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { type Lease, takeLease } from '../store/lease.ts';
import type { Store } from '../store/store.ts';

const POLL_MS = 200;

/** One process runs the canary at a time. Its runs share one lease, which is given back when the last one ends. */
export class SharedLease {
  private held: { lease: Lease; users: number } | undefined;
  private readonly serially = pLimit(1);

  constructor(
    private readonly name: string,
    private readonly deps: { store: Store; signal: AbortSignal; now(): number },
  ) {}

  /** Does `work` under the lease. While another process has it, this waits if `onWait` is given, and otherwise does nothing. */
  async take<R>(work: (lease: Lease) => Promise<R>, onWait?: () => void): Promise<R | undefined> {
    let turn = await this.serially(() => this.join());
    if (!turn) onWait?.();
    while (!turn && onWait) {
      await sleep(POLL_MS, undefined, { signal: this.deps.signal });
      turn = await this.serially(() => this.join());
    }
    if (!turn) return undefined;
    const joined = turn;
    try {
      return await work(joined.lease);
    } finally {
      await this.serially(async () => {
        if (--joined.users === 0) await joined.lease.release();
      });
    }
  }

  private async join(): Promise<SharedLease['held']> {
    const { store, signal, now } = this.deps;
    signal.throwIfAborted();
    if (!this.held || this.held.lease.signal.aborted) {
      const lease = await takeLease(store, this.name, now);
      this.held = lease && { lease, users: 0 };
    }
    if (this.held) this.held.users++;
    return this.held;
  }
}
