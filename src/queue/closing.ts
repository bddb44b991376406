import { raise } from '../alerts/events.ts';
import { timeOf } from '../json/shapes.ts';
import { audit } from '../registry/audit.ts';
import { idPrefix } from '../store/id.ts';
import type { Store } from '../store/store.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import type { Resolution, StoredItem } from './item.ts';
import { stopSpeaking } from './same.ts';
import { attemptLists, closings, items, repeats, requests, resolutions, writeItem } from './tables.ts';

export type Closure =
  | { action: 'resolve' | 'retry'; by: string; resolution: Resolution; fixture?: string | undefined }
  | { action: 'dismiss'; by: string; note: string | undefined }
  /** After an outage's hold, the same request was delivered. */
  | { action: 'went_through'; resolution: Resolution };

const KEPT_MS = 30 * 86_400_000;
const EXPIRY_BATCH = 200;

/** Closes an item that this transaction has read as open, so of two who close it only the first commits. */
export async function closeItem(tx: Transaction, item: StoredItem, closure: Closure, now: number): Promise<void> {
  const { id, route } = item;
  const by = closure.action === 'went_through' ? 'gateway' : closure.by;
  const closed: StoredItem = { ...item, status: 'resolved', closedAt: timeOf(now), closedBy: by };
  if (closure.action === 'dismiss') Object.assign(closed, { status: 'dismissed', note: closure.note });
  else tx.put(resolutions, id, closure.resolution);

  if (closure.action === 'resolve' || closure.action === 'retry') {
    closed.fixture = closure.fixture;
    raise(tx, { type: 'resolved', id, route, by }, now);
  } else {
    // Nobody is waiting for an answer from this item, so the next such request is a new one.
    await stopSpeaking(tx, item);
  }
  if (closure.action !== 'went_through')
    audit(tx, now, { by, action: closure.action, subject: id, reason: closed.note });
  writeItem(tx, item, closed);
  tx.put(closings, idPrefix(now) + id, id);
}

/** Deletes items that were closed more than 30 days ago. Open ones never expire. */
export async function expireClosed(store: Store, now: number): Promise<void> {
  for (;;) {
    const due = await closings.scan(store, { before: idPrefix(now - KEPT_MS), limit: EXPIRY_BATCH });
    if (due.length === 0) return;
    await transact(store, async (tx) => {
      for (const { id } of due) tx.delete(closings, id);
      const expired = (
        await tx.getMany(
          items,
          due.map(({ value }) => value),
        )
      ).filter((item) => item !== undefined);
      for (const item of expired) {
        writeItem(tx, item, undefined);
        for (const table of [requests, attemptLists, resolutions, repeats]) tx.delete<unknown>(table, item.id);
      }
      await Promise.all(expired.map((item) => stopSpeaking(tx, item)));
    });
  }
}
