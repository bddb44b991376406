import { StoreFull, StoreUnavailable } from '../store/store.ts';

interface Waiter {
  key: string;
  bytes: number;
  resolve(): void;
  reject(error: unknown): void;
}

/** A write is copied several times on its way to the store, and all that start together are encoded in one turn of the event loop. */
const BYTES_AT_ONCE = 4 * 1024 * 1024;
const LEAST_BYTES = 16 * 1024;

/** Starts writes in order, a few megabytes at a time, and one at a time for each key so that they do not conflict. */
export class WriteQueue {
  private bytes = 0;
  private readonly ready = new Set<Waiter>();
  /** For each key that is taken, those who wait for it. */
  private readonly behind = new Map<string, Waiter[]>();

  /** `write` may call `freeKey` once it knows that it cannot conflict with the next write for its key. */
  async run<R>(key: string, size: number, write: (freeKey: () => void) => Promise<R>): Promise<R> {
    const bytes = Math.max(size, LEAST_BYTES);
    await new Promise<void>((resolve, reject) => {
      const waiter = { key, bytes, resolve, reject };
      const others = this.behind.get(key);
      if (others) others.push(waiter);
      else {
        this.behind.set(key, []);
        this.ready.add(waiter);
        this.startReady();
      }
    });
    let hasKey = true;
    const freeKey = (): void => {
      if (hasKey) this.passOn(key);
      hasKey = false;
      this.startReady();
    };
    try {
      return await write(freeKey);
    } catch (error) {
      // Otherwise each would wait out the store's silence in turn.
      if (error instanceof StoreUnavailable && !(error instanceof StoreFull)) this.rejectWaiting(error);
      throw error;
    } finally {
      this.bytes -= bytes;
      freeKey();
    }
  }

  private passOn(key: string): void {
    const next = this.behind.get(key)?.shift();
    if (next) this.ready.add(next);
    else this.behind.delete(key);
  }

  private startReady(): void {
    for (const waiter of this.ready) {
      if (this.bytes > 0 && this.bytes + waiter.bytes > BYTES_AT_ONCE) return;
      this.ready.delete(waiter);
      this.bytes += waiter.bytes;
      waiter.resolve();
    }
  }

  private rejectWaiting(error: unknown): void {
    for (const waiters of this.behind.values()) for (const { reject } of waiters.splice(0)) reject(error);
    for (const { key, reject } of this.ready) {
      this.behind.delete(key);
      reject(error);
    }
    this.ready.clear();
  }
}
