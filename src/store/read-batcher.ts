import type { Row, Store } from './store.ts';

interface Waiting {
  promise: Promise<string | undefined>;
  resolve(value: string | undefined): void;
  reject(error: unknown): void;
}

/** A busy gateway has a turn with a lone reader now and then, but seldom this many in a row. */
const QUIET_TURNS = 8;
/** The longest that a trip waits for more readers while they keep coming. */
const GATHER_MS = 5;

/**
 * Lets concurrent requests share one trip to the store. A read always goes with the next trip, never one under way,
 * so it sees every commit that finished before it was asked for.
 */
export class ReadBatcher {
  private next = new Map<Row, Waiting>();
  private scheduled = false;
  private underWay = false;
  /** Since the last scheduled departure. */
  private hurried = 0;
  private quietTurns = QUIET_TURNS;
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

  /** Sends the next trip at once, if readers have been coming one at a time. Otherwise it is worth waiting for company. */
  hurry(): void {
    if (this.hurried++ === 0 && this.quietTurns >= QUIET_TURNS) void this.send();
  }

  private schedule(): void {
    if (this.scheduled || this.underWay) return;
    this.scheduled = true;
    setImmediate(this.gather, 1, performance.now() + GATHER_MS);
  }

  /**
   * Runs at the end of each turn of the event loop, and sends the trip once a turn has brought no company. A busy gateway
   * then makes fewer trips, and takes its requests through each step together, which keeps that step's code in the cache.
   */
  private readonly gather = (readersBefore: number, until: number): void => {
    if (this.hurried > readersBefore && performance.now() < until) {
      setImmediate(this.gather, this.hurried, until);
      return;
    }
    this.scheduled = false;
    this.quietTurns = this.hurried > 1 ? 0 : this.quietTurns + 1;
    this.hurried = 0;
    void this.send();
  };

  private async send(): Promise<void> {
    const trip = this.next;
    if (this.underWay || trip.size === 0) return;
    this.underWay = true;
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
