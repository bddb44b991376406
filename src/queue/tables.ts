import { Table } from '../store/table.ts';
import type { Transaction } from '../store/transaction.ts';
import type { Attempt, HoldReason, ItemStatus, Resolution, StoredItem } from './item.ts';

export const items = new Table<StoredItem>('queue-items');
/** The request's bytes, in base64: it keeps any byte, and a large body need not be decoded and escaped to be stored. */
export const requests = new Table<string>('queue-requests');
export const attemptLists = new Table<Attempt[]>('queue-attempts');
export const resolutions = new Table<Resolution>('queue-resolutions');
export const repeats = new Table<number>('queue-repeats');
/** From the time of closing to the item, for expiry. */
export const closings = new Table<string>('queue-closings');
/** The `items` and `bytes` that are open, and the `closedBytes` that could be freed. */
export const usage = new Table<number>('queue-usage');
/** How many items each running process has made. */
export const holdCountsByProcess = new Table<number>('queue-witnesses');

export interface Filter {
  status: ItemStatus;
  route?: string | undefined;
  reason?: HoldReason | undefined;
  /** Part of a ref. No index is keyed by it. */
  ref?: string | undefined;
}

/**
 * Each filter has a table of ids of its own, so that a page and its total cost the same however long the queue is.
 * A row holds its item's refs, or 0 if it has none.
 */
export function indexOf({ status, route = '*', reason }: Filter): Table<string[] | 0> {
  return new Table(`queue-index:${status}:${route}:${reason ?? '*'}`);
}

function indexesOf({ status, route, reason }: StoredItem): Table<string[] | 0>[] {
  return [{ status }, { status, route }, { status, reason }, { status, route, reason }].map(indexOf);
}

/** Makes, changes or deletes an item, and keeps the indexes and the usage in step. */
export function writeItem(tx: Transaction, before: StoredItem | undefined, after: StoredItem | undefined): void {
  if (before) {
    for (const index of indexesOf(before)) tx.delete(index, before.id);
    if (!after) tx.delete(items, before.id);
  }
  if (after) {
    for (const index of indexesOf(after))
      tx.put(index, after.id, after.ref === undefined ? 0 : [after.ref, ...(after.laterRefs ?? [])]);
    tx.put(items, after.id, after);
  }
  const [was, is] = [before, after].map((item) => (item?.status === 'open' ? item : undefined));
  tx.add(usage, 'items', (is ? 1 : 0) - (was ? 1 : 0));
  tx.add(usage, 'bytes', (is?.bytes ?? 0) - (was?.bytes ?? 0));
}
