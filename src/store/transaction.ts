import { setTimeout as sleep } from 'node:timers/promises';
import { type Check, type Store, StoreUnavailable, type Write } from './store.ts';
import type { Table } from './table.ts';

const MAX_TRIES = 40;

/** Collects reads and writes. It commits only if nothing that it read has changed since. Reads do not see its own writes. */
export class Transaction {
  readonly checks: Check[] = [];
  readonly writes: Write[] = [];
  /** Set for a change that must outlive a failover of the store. */
  replicate = false;
  /** Set for a small change that a full store must still take. */
  urgent = false;

  constructor(readonly store: Store) {}

  async get<T>(table: Table<T>, id: string): Promise<T | undefined> {
    return (await this.getMany(table, [id]))[0];
  }

  async getMany<T>(table: Table<T>, ids: readonly string[]): Promise<(T | undefined)[]> {
    const rows = ids.map((id) => table.row(id));
    const texts = await this.store.get(rows);
    return rows.map((row, index) => {
      this.checks.push({ kind: 'equals', ...row, value: texts[index] });
      return table.decode(texts[index]);
    });
  }

  /** Whether a counter is within a bound, now and at the commit. Unlike `get`, it lets others add to it meanwhile. */
  async atMost(table: Table<number>, id: string, amount: number): Promise<boolean> {
    const within = ((await table.get(this.store, id)) ?? 0) <= amount;
    if (within) this.checks.push({ kind: 'atMost', ...table.row(id), amount });
    return within;
  }

  put<T>(table: Table<T>, id: string, value: T): void {
    this.writes.push({ kind: 'put', ...table.row(id), value: JSON.stringify(value) });
  }

  delete<T>(table: Table<T>, id: string): void {
    this.writes.push({ kind: 'delete', ...table.row(id) });
  }

  add(table: Table<number>, id: string, amount: number): void {
    this.writes.push({ kind: 'add', ...table.row(id), amount });
  }
}

/** Runs `work` and commits its writes, starting over when another writer got there first. `work` must be safe to repeat. */
export async function transact<R>(store: Store, work: (tx: Transaction) => R | Promise<R>): Promise<R> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const tx = new Transaction(store);
    const result = await work(tx);
    if (tx.writes.length === 0 || (await store.commit(tx))) return result;
    await sleep(Math.random() * Math.min(2 ** tries, 100));
  }
  throw new StoreUnavailable(`${store.description} is too busy: a change lost to other writers ${MAX_TRIES} times.`);
}
