import { idPrefix } from '../store/id.ts';
import type { Range, Store } from '../store/store.ts';
import { transact } from '../store/transaction.ts';
import type { Log } from '../telemetry/log.ts';
import { BULK, events } from './events.ts';
import { accept, discardBefore, emptyOutbox, type Outbox, outboxes } from './outbox.ts';

const PAGE = 500;
const HOUR_MS = 3_600_000;
/** Longer than a week, so that a weekly cron job's sinks keep their alerts. */
const FORGET_MS = 8 * 24 * HOUR_MS;

export const ALL_EVENTS: Range[] = [{ limit: PAGE }];

/** What a process with no sinks may take. It leaves an hour for one with sinks that has yet to make them known. */
export function oldEvents(now: number): Range[] {
  const before = idPrefix(now - HOUR_MS);
  return [
    { before, limit: PAGE },
    { after: BULK, before: BULK + before, limit: PAGE },
  ];
}

/** Reads these sinks' outboxes, making them known to every process that shares the store. */
export async function registerSinks(store: Store, sinks: string[], now: number): Promise<(Outbox | undefined)[]> {
  const found = await outboxes.getMany(store, sinks);
  if (found.every((outbox) => outbox && now - outbox.seenAt < HOUR_MS)) return found;
  return transact(store, async (tx) => {
    const stored = await tx.getMany(outboxes, sinks);
    return sinks.map((sink, index) => {
      const outbox = { ...(stored[index] ?? emptyOutbox(now)), seenAt: now };
      tx.put(outboxes, sink, outbox);
      return outbox;
    });
  });
}

/**
 * Moves a page of events to every known sink's outbox, not only to this process's own: during a deploy, replicas differ.
 * Its own `sinks` get them even if the store has just lost their outboxes, since one of the events will report that loss.
 * Answers whether there were any.
 */
export async function collect(store: Store, range: Range, sinks: string[], now: number, log: Log): Promise<boolean> {
  const ids = (await store.scan(events.name, range)).map(({ id }) => id);
  if (ids.length === 0) return false;
  const dropped = await transact(store, async (tx) => {
    const page = (await tx.getMany(events, ids)).filter((event) => event !== undefined);
    if (page.length === 0) return 0;
    for (const id of ids) tx.delete(events, id);

    let dropped = 0;
    for (const sink of new Set([...sinks, ...(await outboxes.all(store)).keys()])) {
      const outbox = (await tx.get(outboxes, sink)) ?? (sinks.includes(sink) ? emptyOutbox(now) : undefined);
      if (!outbox) continue;
      if (now - outbox.seenAt > FORGET_MS) {
        discardBefore(tx, sink, outbox, outbox.next);
        tx.delete(outboxes, sink);
      } else {
        dropped += accept(tx, sink, outbox, page);
        tx.put(outboxes, sink, outbox);
      }
    }
    return dropped;
  });
  if (dropped > 0) log.warn({ dropped }, 'A dead or removed sink has a full outbox, so its oldest alerts were dropped');
  return true;
}
