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
  private scheduled = false;
  private underWay = false;
  /** How many have been in a hurry for the next trip. */
  private hurried = 0;
  private crowded = false;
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
      this.schedule();
    }
    return waiting.promise;
  }

  /** Sends the next trip at once, unless the last one was shared, which makes it worth waiting for company. */
  hurry(): void {
    this.hurried++;
    if (!this.crowded) void this.send();
  }

  /** Waits for the end of this turn of the event loop, so that all the sockets that were ready share the trip. */
  private schedule(): void {
    if (this.scheduled || this.underWay) return;
    this.scheduled = true;
    setImmediate(() => {
      this.scheduled = false;
      void this.send();
    });
  }

  private async send(): Promise<void> {
    const trip = this.next;
    if (this.underWay || trip.size === 0) return;
    this.underWay = true;
    this.crowded = this.hurried > 1;
    this.hurried = 0;
    this.next = new Map();
    try {
      const values = await this.store.get([...trip.keys()]);
      let index = 0;
      for (const { resolve } of trip.values()) resolve(values[index++]);
    } catch (error) {
      for (const { reject } of trip.values()) reject(error);
    }
    this.underWay = false;
    if (this.next.size > 0) this.schedule();
  }
}
