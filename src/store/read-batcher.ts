import type { Row, Store } from './store.ts';

interface Waiting {
  promise: Promise<string | undefined>;
  resolve(value: string | undefined): void;
  reject(error: unknown): void;
}

/**
 * Lets concurrent requests share one read of the store for each turn of the event loop. A read always joins the next batch, never one under way,
 * so it sees every commit that finished before it was asked for.
 */
export class ReadBatcher {
  private next = new Map<Row, Waiting>();
  /** A batch is scheduled or under way. */
  private busy = false;

  constructor(private readonly store: Store) {}

  /** Those who pass the same `row` object for the same batch get the same promise. */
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

  private schedule(): void {
    if (this.busy || this.next.size === 0) return;
    this.busy = true;
    setImmediate(() => this.flush());
  }

  private async flush(): Promise<void> {
    const batch = this.next;
    this.next = new Map();
    try {
      const values = await this.store.get([...batch.keys()]);
      let index = 0;
      for (const { resolve } of batch.values()) resolve(values[index++]);
    } catch (error) {
      for (const { reject } of batch.values()) reject(error);
    }
    this.busy = false;
    this.schedule();
  }
}
