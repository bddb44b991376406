import { Table } from '../store/table.ts';
import type { Transaction } from '../store/transaction.ts';
import { type Alert, addToBatch, type Batch } from './alert.ts';
import { isBulk, type StoredEvent } from './events.ts';

const MAX_ALERTS = 1000;
/** Lets the rest of a burst arrive. */
const GATHER_MS = 2000;
const BATCH_GAP_MS = 60_000;
/** The longest that a receiver may put off its next alert. */
export const MAX_WAIT_MS = 15 * 60_000;
const MAX_SKEW_MS = 300_000;

/** What one sink has yet to be sent. Its id is a digest, since a sink's address is a secret. */
export interface Outbox {
  /** When a process last had this sink in its configuration. */
  seenAt: number;
  /** It holds the alerts numbered from `first` up to, but not including, `next`. */
  first: number;
  next: number;
  /** Batches that are still growing, oldest first. */
  gathering: (Alert & { event: Batch })[];
  batchSentAt: Partial<Record<Batch['type'], number>>;
  /** Failed attempts in a row, and how many of them may have been the first alert's own fault. */
  failures: number;
  doubts: number;
  notBefore: number;
}

export const outboxes = new Table<Outbox>('alert-outboxes');
export const alerts = new Table<Alert>('alerts');

const alertId = (sink: string, number: number): string => `${sink}:${number}`;

export function emptyOutbox(now: number): Outbox {
  return { seenAt: now, first: 0, next: 0, gathering: [], batchSentAt: {}, failures: 0, doubts: 0, notBefore: 0 };
}

/** Adds events, and returns how many of the oldest alerts had to make room. The caller stores the outbox. */
export function accept(tx: Transaction, sink: string, outbox: Outbox, events: StoredEvent[]): number {
  for (const { id, at, event } of events) {
    if (!isBulk(event)) {
      tx.put(alerts, alertId(sink, outbox.next++), { id, at, event });
      continue;
    }
    let batch = outbox.gathering.find((alert) => alert.event.type === event.type);
    if (!batch) {
      batch = { id, at, event: { type: event.type, count: 0, routes: [], items: [] } };
      outbox.gathering.push(batch);
    }
    addToBatch(batch.event, event);
  }
  const excess = Math.max(0, outbox.next - outbox.first - MAX_ALERTS);
  discardBefore(tx, sink, outbox, outbox.first + excess);
  return excess;
}

export function discardBefore(tx: Transaction, sink: string, outbox: Outbox, number: number): void {
  while (outbox.first < number) tx.delete(alerts, alertId(sink, outbox.first++));
}

/** How long until a stored time. One further off than any wait was written under a clock that was wrong, and counts as past. */
export function waitUntil(time: number, now: number): number {
  const wait = time - now;
  return wait > 0 && wait <= MAX_WAIT_MS + MAX_SKEW_MS ? wait : 0;
}

export function hasWork(outbox: Outbox, now: number, flush: boolean): boolean {
  return outbox.first < outbox.next || dueBatch(outbox, now, flush) !== -1;
}

function dueBatch({ gathering, batchSentAt }: Outbox, now: number, flush: boolean): number {
  return gathering.findIndex(
    ({ at, event }) =>
      flush ||
      (waitUntil(at + GATHER_MS, now) === 0 &&
        waitUntil((batchSentAt[event.type] ?? -Infinity) + BATCH_GAP_MS, now) === 0),
  );
}

/** The alert to send next. A batch is closed only when nothing else waits, so an outage makes it longer, not many. */
export async function nextAlert(
  tx: Transaction,
  sink: string,
  outbox: Outbox,
  now: number,
  flush: boolean,
): Promise<Alert | undefined> {
  if (outbox.first < outbox.next) return tx.get(alerts, alertId(sink, outbox.first));
  const due = dueBatch(outbox, now, flush);
  const [batch] = due === -1 ? [] : outbox.gathering.splice(due, 1);
  if (!batch) return undefined;
  tx.put(alerts, alertId(sink, outbox.next++), batch);
  tx.put(outboxes, sink, outbox);
  return batch;
}
