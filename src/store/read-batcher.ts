import type { Row, Store } from './store.ts';

type Values = (string | undefined)[];

interface Batch {
  rows: Row[];
  /** Where each row that `read` was given stands, so that a row which every request reads is fetched once. */
  places: Map<Row, number>;
  readers: number;
  values: Promise<Values>;
}

/** The longest that a batch waits while readers keep coming. */
const GATHER_MS = 20;
/** One request makes up to this many reads at a time. */
const ONE_REQUEST = 4;

/**
 * Lets concurrent requests share one read of the store. A read always joins the next batch, never one under way, so it sees
 * every commit that finished before it was asked for.
 */
export class ReadBatcher {
  private next: Batch | undefined = undefined;
  private underWay: Promise<unknown> = Promise.resolve();

  constructor(private readonly store: Store) {}

  read(row: Row): Promise<string | undefined> {
    const { rows, places, values } = this.join();
    const at = places.get(row) ?? rows.push(row) - 1;
    places.set(row, at);
    return values.then((all) => all[at]);
  }

  readAll(wanted: readonly Row[]): Promise<Values> {
    const { rows, values } = this.join();
    const end = rows.push(...wanted);
    return values.then((all) => all.slice(end - wanted.length, end));
  }

  private join(): Batch {
    if (!this.next) {
      const values = this.underWay.then(() => this.send());
      this.underWay = values.catch(() => undefined);
      this.next = { rows: [], places: new Map(), readers: 0, values };
    }
    this.next.readers++;
    return this.next;
  }

  /**
   * Waits for a turn of the event loop that adds no reader. Under load that makes fewer trips, and takes the requests through
   * each step together, which keeps that step's code in the CPU's cache.
   */
  private async send(): Promise<Values> {
    const batch = this.next as Batch;
    const until = performance.now() + GATHER_MS;
    await new Promise(setImmediate);
    for (let seen = ONE_REQUEST; batch.readers > seen && performance.now() < until; await new Promise(setImmediate))
      seen = batch.readers;
    this.next = undefined;
    return this.store.get(batch.rows);
  }
}
