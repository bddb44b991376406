import { raise } from '../alerts/events.ts';
import { timeOf } from '../json/shapes.ts';
import { audit } from '../models/audit.ts';
import type { Transaction } from '../store/transaction.ts';
import { unindexRequest } from './dedupe.ts';
import type { Resolution, StoredItem } from './item.ts';
import { retain } from './retention.ts';
import { resolutions, writeItem } from './tables.ts';

export type Closure =
  | { action: 'resolve' | 'retry'; by: string; resolution: Resolution; fixture?: string | undefined }
  | { action: 'dismiss'; by: string; note: string | undefined }
  /** After an outage's hold, the same request was delivered. */
  | { action: 'went_through'; resolution: Resolution };

/** Closes an item that this transaction has read as open, so of two who close it only the first commits. */
export async function closeItem(tx: Transaction, item: StoredItem, closure: Closure, now: number): Promise<void> {
  const { id, route } = item;
  const wentThrough = closure.action === 'went_through';
  const by = wentThrough ? 'gateway' : closure.by;
  const closed: StoredItem = { ...item, status: 'resolved', closedAt: timeOf(now), closedBy: by, wentThrough };
  if (closure.action === 'dismiss') Object.assign(closed, { status: 'dismissed', note: closure.note });
  else tx.put(resolutions, id, closure.resolution);

  if (closure.action === 'resolve' || closure.action === 'retry') {
    closed.fixture = closure.fixture;
    raise(tx, { type: 'resolved', id, route, by, ref: item.ref }, now);
  } else {
    // Nobody is waiting for an answer from this item, so the next such request is a new one.
    await unindexRequest(tx, item);
  }
  if (!wentThrough) {
    audit(tx, now, { by, action: closure.action, subject: id, reason: closed.note });
    // Closing items is how a person makes room in a full store.
    tx.urgent = true;
    tx.replicate = true;
  }
  writeItem(tx, item, closed);
  retain(tx, closed, closure.action === 'dismiss' ? undefined : closure.resolution, now);
}
