import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { raise } from '../alerts/events.ts';
import type { Limits } from '../config/types.ts';
import type { ReadBatcher } from '../store/read-batcher.ts';
import { type Store, StoreFull, StoreUnavailable } from '../store/store.ts';
import { transact } from '../store/transaction.ts';
import { sizeOf } from './attempts.ts';
import { loadItemUnder, roughKeys } from './dedupe.ts';
import { type Attempt, type Failure, isFinal, type StoredItem } from './item.ts';
import { type Hold, type Joined, join } from './join.ts';
import type { RequestKey } from './request-key.ts';
import { keepWithin, reclaim } from './retention.ts';
import { holdCountsByProcess } from './tables.ts';
import { WriteQueue } from './write-queue.ts';

export { addFailure } from './attempts.ts';
export type { Failure } from './item.ts';

const UNSTORED_BYTES = 32 * 1024 * 1024;
const ENTRY_BYTES = 1024;
/** The least that closed items give up each time that the store refuses a write for want of memory. */
const RECLAIM_BYTES = 1024 * 1024;

/** Finds a request's item in the queue, and stores holds. */
export class Holds {
  private readonly processId = randomUUID();
  /** Violations that are not stored yet, by rough key. Without them, a repeat of the request would ask a model again. */
  private readonly unstored = new LRUCache<string, { key: Pick<RequestKey, 'exact'>; failure: Failure }>({
    maxSize: UNSTORED_BYTES,
    sizeCalculation: ({ failure }) => sizeOf(failure.attempts) + ENTRY_BYTES,
  });
  /** Repeats of a request share the attempts of the violation that they are owed, which are stored only once. */
  private readonly recorded = new WeakSet<Attempt[]>();
  /** The first write under way for each of those. It never rejects. */
  private readonly storing = new Map<string, Promise<unknown>>();
  private readonly writes = new WriteQueue();
  private reclaiming: Promise<boolean> | undefined;
  private readonly passes = pLimit(1);
  private nextPass: Promise<void> | undefined;
  private acknowledged = 0;
  private underWay = 0;
  private hasHeld = false;

  constructor(private readonly deps: { store: Store; reads: ReadBatcher; now(): number; limits(): Limits }) {}

  /**
   * For a request that was never held, this costs two or three more keys in a read that is made anyway. It first waits for a
   * violation of the same request that this process is storing.
   */
  find(key: RequestKey): Promise<StoredItem | undefined> {
    const pending = this.storing.size > 0 ? this.storing.get(key.rough) : undefined;
    return pending ? pending.then(() => this.lookUp(key)) : this.lookUp(key);
  }

  /** The violation that this request met on this replica, from when its hold begins until the queue has taken it. */
  unpersistedFailure(key: RequestKey): Failure | undefined {
    const found = this.unstored.size > 0 ? this.unstored.get(key.rough) : undefined;
    return found && found.key.exact === key.exact ? found.failure : undefined;
  }

  /** The item, once it is stored; or undefined when the queue is full. */
  async hold(hold: Hold): Promise<StoredItem | undefined> {
    const { key, reason, message, attempts } = hold;
    let joined: Joined | undefined;
    this.hasHeld = true;
    this.underWay++;
    const isViolation = isFinal(reason) && attempts.length > 0;
    const failure = { reason, message, attempts };
    // `key.exact` hashes the whole request, so it is left until the write has its turn.
    if (isViolation) this.unstored.set(key.rough, { key, failure });
    try {
      const bytes = hold.request.bytes.length + sizeOf(attempts);
      const written = this.writes.run(key.rough, bytes, (freeKey) => this.write(hold, freeKey));
      if (isViolation && !this.storing.has(key.rough)) {
        const forget = (): boolean => this.storing.delete(key.rough);
        this.storing.set(key.rough, written.then(forget, forget));
      }
      joined = await written;
      return joined.item;
    } finally {
      this.underWay--;
      if (joined?.item && joined.created) this.acknowledged++;
      if (isFinal(reason) && joined?.item && this.unpersistedFailure(key)) this.unstored.delete(key.rough);
      // The key itself would keep the request in memory.
      else if (isViolation) this.unstored.set(key.rough, { key: { exact: key.exact }, failure });
    }
  }

  /** For a store that is out of memory: has closed items give some up, and answers whether they had any. */
  relieveStore(): Promise<boolean> {
    this.reclaiming ??= reclaim(this.deps.store, RECLAIM_BYTES).finally(() => {
      this.reclaiming = undefined;
    });
    return this.reclaiming;
  }

  /** Alerts, and says how many, if the store has lost holds that it had acknowledged to this process. */
  async checkForLoss(): Promise<number> {
    const { store, reads, now } = this.deps;
    const expected = this.acknowledged;
    if (!this.hasHeld) return 0;
    const stored = holdCountsByProcess.decode(await reads.read(holdCountsByProcess.row(this.processId))) ?? 0;
    const lostHolds = expected - stored;
    if (lostHolds > 0) {
      await transact(store, (tx) => raise(tx, { type: 'store_data_lost', restoredHalts: [], lostHolds }, now()));
      this.acknowledged -= lostHolds;
    } else if (this.underWay === 0) {
      // A hold that was stored but never acknowledged counts from now on, or it would hide the loss of another.
      this.acknowledged = Math.max(this.acknowledged, stored);
    }
    return Math.max(lostHolds, 0);
  }

  async close(): Promise<void> {
    if (this.hasHeld) await transact(this.deps.store, (tx) => tx.delete(holdCountsByProcess, this.processId));
  }

  private async lookUp(key: RequestKey): Promise<StoredItem | undefined> {
    const { reads } = this.deps;
    const alike = await reads.readAll(key.roughKeys.map((rough) => roughKeys.row(rough)));
    if (alike.every((count) => count === undefined)) return undefined;
    return loadItemUnder(key.sought, async (table, id) => table.decode(await reads.read(table.row(id))));
  }

  private async write(hold: Hold, freeKey: () => void): Promise<Joined> {
    const { store, now, limits } = this.deps;
    const writer = { limits: limits(), now: now(), processId: this.processId, onRepeat: freeKey };
    const attempts = this.recorded.has(hold.attempts) ? [] : hold.attempts;
    for (;;) {
      try {
        const joined = await transact(store, (tx) => join(tx, { ...hold, attempts }, writer));
        if (joined.item) this.recorded.add(hold.attempts);
        if (joined.item && joined.grew) await this.makeRoom();
        return joined;
      } catch (error) {
        if (!(error instanceof StoreFull && (await this.relieveStore()))) throw error;
      }
    }
  }

  /** Has closed items make way for what was just stored. Holds that finish together share one pass. */
  private makeRoom(): Promise<void> {
    const { store, limits } = this.deps;
    this.nextPass ??= this.passes(() => {
      this.nextPass = undefined;
      return keepWithin(store, limits().queueBytes);
    }).catch((error: unknown) => {
      // The hold is stored, and the next one makes room for both.
      if (!(error instanceof StoreUnavailable)) throw error;
    });
    return this.nextPass;
  }
}
