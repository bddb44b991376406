import { idPrefix } from '../store/id.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { sizeOf } from './attempts.ts';
import { unindexRequest } from './dedupe.ts';
import type { Resolution, StoredItem } from './item.ts';
import { attemptLists, closings, items, repeats, requests, resolutions, usage, writeItem } from './tables.ts';

const KEPT_MS = 30 * 86_400_000;
const BATCH = 200;
/** About what an item's own row, its keys and its places in the indexes take in Redis. */
const ITEM_BYTES = 2048;

/** What closed items would free, in the order in which they give it up. The `closedBytes` of `usage` is their sum. */
const reclaimable = new Table<{ item: string; bytes: number }>('queue-reclaimable');
/** The last closing that `countClosed` has looked at. */
const counted = new Table<string>('queue-counted');

/** Resolved by a person, by hand or with a retry. A client may yet come for that answer. */
const hasAnswer = ({ status, closedBy, wentThrough }: StoredItem): boolean =>
  status === 'resolved' && !(wentThrough ?? closedBy === 'gateway');

const reclaimId = (item: StoredItem, closing: string): string => (hasAnswer(item) ? '1' : '0') + closing;

function count(tx: Transaction, item: StoredItem, closing: string, resolution: Resolution | undefined): void {
  const bytes = item.bytes + (hasAnswer(item) ? 0 : ITEM_BYTES + sizeOf(resolution ?? ''));
  tx.put(reclaimable, reclaimId(item, closing), { item: item.id, bytes });
  tx.add(usage, 'closedBytes', bytes);
}

async function uncount(tx: Transaction, ids: readonly string[]): Promise<void> {
  const bytes = (await tx.getMany(reclaimable, ids)).reduce((sum, row) => sum + (row?.bytes ?? 0), 0);
  for (const id of ids) tx.delete(reclaimable, id);
  tx.add(usage, 'closedBytes', -bytes);
}

async function remove(tx: Transaction, item: StoredItem): Promise<void> {
  writeItem(tx, item, undefined);
  for (const table of [requests, attemptLists, resolutions, repeats]) tx.delete<unknown>(table, item.id);
  await unindexRequest(tx, item);
}

/** Starts the time for which an item that was just closed is kept. */
export function retain(tx: Transaction, item: StoredItem, resolution: Resolution | undefined, now: number): void {
  const closing = idPrefix(now) + item.id;
  tx.put(closings, closing, item.id);
  count(tx, item, closing, resolution);
}

/**
 * Frees this many bytes from closed items, or as many as they have, and answers whether it found any. Items without a
 * person's answer go first, oldest first. The others lose only their request and attempts.
 */
export async function reclaim(store: Store, bytes: number): Promise<boolean> {
  let left = bytes;
  while (left > 0) {
    const chosen: { id: string; value: { item: string } }[] = [];
    for (const row of await reclaimable.scan(store, { limit: BATCH })) {
      if (left <= 0) break;
      chosen.push(row);
      left -= row.value.bytes;
    }
    if (chosen.length === 0) break;
    await transact(store, async (tx) => {
      tx.urgent = true;
      const ids = chosen.map(({ id }) => id);
      const itemIds = chosen.map(({ value }) => value.item);
      const [found] = await Promise.all([tx.getMany(items, itemIds), uncount(tx, ids)]);
      const free = async (item: StoredItem | undefined, index: number): Promise<void> => {
        if (!item) return;
        if (hasAnswer(item)) {
          writeItem(tx, item, { ...item, trimmed: true });
          for (const table of [requests, attemptLists]) tx.delete<unknown>(table, item.id);
        } else {
          tx.delete(closings, (ids[index] as string).slice(1));
          await remove(tx, item);
        }
      };
      await Promise.all(found.map(free));
    });
  }
  return left < bytes;
}

/** Has closed items make way, until the queue is within `cap`. */
export async function keepWithin(store: Store, cap: number): Promise<void> {
  const [open = 0, closed = 0] = await usage.getMany(store, ['bytes', 'closedBytes']);
  await reclaim(store, Math.min(closed, open + closed - cap));
}

/** Deletes items that were closed more than 30 days ago. Open ones never expire. */
export async function expireClosed(store: Store, now: number): Promise<void> {
  for (;;) {
    const due = await closings.scan(store, { before: idPrefix(now - KEPT_MS), limit: BATCH });
    if (due.length === 0) return;
    await transact(store, async (tx) => {
      tx.urgent = true;
      for (const { id } of due) tx.delete(closings, id);
      const itemIds = due.map(({ value }) => value);
      const ids = due.flatMap(({ id }) => [`0${id}`, `1${id}`]);
      const [expired] = await Promise.all([tx.getMany(items, itemIds), uncount(tx, ids)]);
      await Promise.all(expired.map((item) => item && remove(tx, item)));
    });
  }
}

/** Counts the items that were closed without being counted, as by an earlier release. It goes on from where it last stopped. */
export async function countClosed(store: Store): Promise<void> {
  const countBatch = async (tx: Transaction): Promise<boolean> => {
    const page = await closings.scan(store, { after: await tx.get(counted, 'last'), limit: BATCH });
    const last = page.at(-1);
    if (!last) return false;
    const countOne = async ({ id: closing, value: id }: { id: string; value: string }): Promise<void> => {
      const item = await tx.get(items, id);
      if (!item || item.trimmed || (await tx.get(reclaimable, reclaimId(item, closing)))) return;
      count(tx, item, closing, hasAnswer(item) ? undefined : await resolutions.get(store, id));
    };
    await Promise.all(page.map(countOne));
    // A store that these items have filled is the one that most needs them counted.
    tx.urgent = true;
    tx.put(counted, 'last', last.id);
    return page.length === BATCH;
  };
  while (await transact(store, countBatch));
}
