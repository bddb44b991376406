import type { Row, Store } from './store.ts';

interface Waiting {
  promise: Promise<string | undefined>;
  resolve(value: string | undefined): void;
  reject(error: unknown): void;
}

/**
 * Lets concurrent requests share one trip to the store. A read always goes with the next trip, never one under way,
 * so it sees every commit that finished before it was asked for.
 */
export class SharedReads {
  private next = new Map<Row, Waiting>();
  private busy = false;
  private readonly store: Store;

  constructor(store: Store) {
    this.store = store;
  }

  /** Those who pass the same `row` object for the same trip get the same promise. */
  read(row: Row): Promise<string | undefined> {
    let waiting = this.next.get(row);
    if (!waiting) {
      const made = {} as Waiting;
      made.promise = new Promise((resolve, reject) => {
        made.resolve = resolve;
        made.reject = reject;
      });
      waiting = made;
      this.next.set(row, waiting);
      if (!this.busy) this.schedule();
    }
    return waiting.promise;
  }

  /** Waits for the end of this turn of the event loop, so that all the sockets that were ready share the trip. */
  private schedule(): void {
    this.busy = true;
    setImmediate(() => void this.send());
  }

  private async send(): Promise<void> {
    const trip = this.next;
    this.next = new Map();
    try {
      const values = await this.store.get([...trip.keys()]);
      let index = 0;
      for (const { resolve } of trip.values()) resolve(values[index++]);
    } catch (error) {
      for (const { reject } of trip.values()) reject(error);
    }
    this.busy = false;
    if (this.next.size > 0) this.schedule();
  }
}
