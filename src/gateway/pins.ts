import pLimit from 'p-limit';
import { newId } from '../store/id.ts';
import type { ReadBatcher } from '../store/read-batcher.ts';
import { type Store, StoreUnavailable } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { transact } from '../store/transaction.ts';

/** The model that a conversation is on. */
export interface Pin {
  model: string;
  endpoint: string;
  /** The payload's tool, once the model has called it in the present task. */
  called?: string | undefined;
}

/** `opening` is a first reply that may well be the only one. Each kind has its own room, so that a batch job cannot push agents out. */
export type PinKind = 'conversation' | 'opening';

const pins = new Table<Pin & { batch: string }>('pins');
/** The keys of each write, oldest first. */
const batchesOf = (kind: PinKind): Table<string[]> => new Table(`pin-batches:${kind}`);
const sizes = new Table<number>('pin-counts');
const KINDS: PinKind[] = ['conversation', 'opening'];
/** The most that wait in memory for a store that will not take them. */
const MAX_UNSTORED = 10_000;
const TRIM_BATCHES = 50;

/** Pins by key, shared by the replicas. The oldest make way for new ones. */
export class Pins {
  private readonly unstored = new Map<string, { pin: Pin; kind: PinKind }>();
  private readonly writes = pLimit(1);
  private nextWrite: Promise<void> | undefined;

  constructor(private readonly deps: { store: Store; reads: ReadBatcher; now(): number }) {}

  async find(key: string): Promise<Pin | undefined> {
    return this.unstored.get(key)?.pin ?? pins.decode(await this.deps.reads.read(pins.row(key)));
  }

  /** Pins that come together share one write. If the store refuses it, they hold on this replica and go with the next. */
  save(keys: readonly string[], pin: Pin, kind: PinKind): Promise<void> {
    if (this.unstored.size < MAX_UNSTORED) for (const key of keys) this.unstored.set(key, { pin, kind });
    this.nextWrite ??= this.writes(async () => {
      await new Promise(setImmediate);
      this.nextWrite = undefined;
      await this.write();
    });
    return this.nextWrite;
  }

  /** Resolves once the writes under way have ended. */
  async settled(): Promise<void> {
    await this.writes(() => undefined);
  }

  /** Leaves at most `most` pins of each kind. */
  async trim(most: number): Promise<void> {
    for (const kind of KINDS) while (await this.dropOldest(kind, most));
  }

  private async write(): Promise<void> {
    const batch = newId(this.deps.now());
    const entries = [...this.unstored];
    try {
      await transact(this.deps.store, (tx) => {
        for (const [key, { pin }] of entries) tx.put(pins, key, { ...pin, batch });
        for (const kind of KINDS) {
          const keys = entries.filter(([, entry]) => entry.kind === kind).map(([key]) => key);
          if (keys.length === 0) continue;
          tx.put(batchesOf(kind), batch, keys);
          tx.add(sizes, kind, keys.length);
        }
      });
    } catch (error) {
      if (error instanceof StoreUnavailable) return;
      throw error;
    }
    for (const [key, entry] of entries) if (this.unstored.get(key) === entry) this.unstored.delete(key);
  }

  private dropOldest(kind: PinKind, most: number): Promise<boolean> {
    const { store } = this.deps;
    const batches = batchesOf(kind);
    return transact(store, async (tx) => {
      let excess = ((await sizes.get(store, kind)) ?? 0) - most;
      if (excess <= 0) return false;
      const oldest = (await batches.scan(store, { limit: TRIM_BATCHES })).filter(({ value }) => {
        excess -= value.length;
        return excess + value.length > 0;
      });
      const drop = async (id: string): Promise<void> => {
        const keys = (await tx.get(batches, id)) ?? [];
        const found = await tx.getMany(pins, keys);
        // A key that was pinned again belongs to its later batch.
        for (const [index, key] of keys.entries()) if (found[index]?.batch === id) tx.delete(pins, key);
        tx.delete(batches, id);
        tx.add(sizes, kind, -keys.length);
      };
      await Promise.all(oldest.map(({ id }) => drop(id)));
      return oldest.length > 0;
    });
  }
}
