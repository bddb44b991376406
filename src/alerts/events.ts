import { newId } from '../store/id.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { type Transaction, transact } from '../store/transaction.ts';

/** A fixture that a model got wrong. It has names and codes only: alerts carry no source code and no reply. */
export interface Miss {
  route: string;
  fixture: string;
  floor?: string | undefined;
  severity?: string | undefined;
  codes: string[];
}

export type Event =
  /** `incident` is the halt's id; `by` is an admin's name, or undefined for the canary. */
  | {
      type: 'halt';
      model: string;
      incident: string;
      cause: 'below_floor' | 'strikes' | 'manual' | 'drift';
      reason: string;
      by?: string | undefined;
      misses: Miss[];
    }
  /** `incident` is the suspension's id. Its `reason`, like a `drift` alert's, holds counts and the contract's own words. */
  | { type: 'suspension'; model: string; route: string; incident: string; reason: string }
  /** A model has fallen, and is not suspended: it is the route's last, or has no peer to be compared with. */
  | { type: 'drift'; model: string; route: string; reason: string }
  | { type: 'strike'; model: string; strikes: number; weight: number; misses: Miss[] }
  /** `incidents` are the halts and suspensions that it lifted. */
  | { type: 'promotion'; model: string; incidents: string[]; by: string; reason: string; forced: boolean }
  | { type: 'no_eligible_model'; route: string; reasons: Record<string, string> }
  | { type: 'route_recovered'; route: string }
  | { type: 'hold'; id: string; route: string; reason: string; ref?: string | undefined }
  | { type: 'resolved'; id: string; route: string; by: string; ref?: string | undefined }
  | { type: 'budget'; client: string; amount: number; per: string; spent: number; resetsAt: number }
  | { type: 'queue_full'; open: number }
  | { type: 'canary_overdue'; model: string; dueAt: number }
  | { type: 'provider_account'; provider: string; problem: 'bad_key' | 'no_credit' | 'bad_endpoint' }
  | { type: 'store_data_lost'; restoredHalts: string[]; lostHolds: number };

export interface StoredEvent {
  id: string;
  at: number;
  event: Event;
}

/** Events that no sender has picked up yet. */
export const events = new Table<StoredEvent>('events');
/** When each standing condition was last raised. */
export const conditions = new Table<number>('conditions');

/** Starts the row id of an event that can come in thousands. It sorts last, so that a flood cannot get ahead of a halt. */
export const BULK = '~';

export type BulkEvent = Extract<Event, { type: 'hold' | 'resolved' }>;

export function isBulk(event: Event): event is BulkEvent {
  return event.type === 'hold' || event.type === 'resolved';
}

/** Stores an event with the change that caused it. */
export function raise(tx: Transaction, event: Event, now: number): void {
  const id = newId(now);
  tx.put(events, isBulk(event) ? BULK + id : id, { id, at: now, event });
}

/** Raises a standing condition, unless some replica already did within `quietMs`. */
export function raiseCondition(store: Store, key: string, event: Event, now: number, quietMs: number): Promise<void> {
  return transact(store, async (tx) => {
    const last = await tx.get(conditions, key);
    if (last !== undefined && Math.abs(now - last) < quietMs) return;
    tx.put(conditions, key, now);
    raise(tx, event, now);
  });
}

/** Ends a standing condition, and raises `event` if it had been raised. */
export function clearCondition(store: Store, key: string, event: Event, now: number): Promise<void> {
  return transact(store, async (tx) => {
    if ((await tx.get(conditions, key)) === undefined) return;
    tx.delete(conditions, key);
    raise(tx, event, now);
  });
}
