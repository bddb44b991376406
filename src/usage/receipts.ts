import { idPrefix } from '../store/id.ts';
import { Table } from '../store/table.ts';
import type { Transaction } from '../store/transaction.ts';
import { HOUR_MS } from './period.ts';

export const HOURS_KEPT = 14 * 24;

/** The id of each writer's latest batch of counts. */
export const receipts = new Table<true>('tally-receipts');

/** For a table whose ids start with their time. */
export async function dropExpired<T>(tx: Transaction, table: Table<T>, now: number): Promise<void> {
  for await (const { id } of table.walk(tx.store, { before: idPrefix(now - HOURS_KEPT * HOUR_MS) }))
    tx.delete(table, id);
}

/**
 * A write that failed may have been stored all the same, so a batch is sent again under its id. This answers whether
 * the store has yet to count it, and if so leaves its receipt in place of the writer's `previous` one.
 */
export async function claimBatch(
  tx: Transaction,
  { id, at }: { id: string; at: number },
  previous: string | undefined,
): Promise<boolean> {
  if (await tx.get(receipts, id)) return false;
  tx.put(receipts, id, true);
  if (previous) tx.delete(receipts, previous);
  else await dropExpired(tx, receipts, at);
  return true;
}
