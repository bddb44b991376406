import { randomUUID } from 'node:crypto';
import { stampFormat } from '../store/format.ts';
import { Table } from '../store/table.ts';
import type { Transaction } from '../store/transaction.ts';

/** Changes with every change of standing, so that one small read tells a replica whether what it knows is current. */
export interface Revision {
  /** Drawn when the store was first written to. */
  epoch: string;
  sequence: number;
  /** Tells apart two histories that reach one sequence number after a rollback. */
  nonce: string;
}

export const revisions = new Table<Revision>('revision');
export const REVISION = revisions.row('standing');

export async function advance(tx: Transaction): Promise<void> {
  const last = await tx.get(revisions, REVISION.id);
  if (!last) stampFormat(tx);
  tx.put(revisions, REVISION.id, {
    epoch: last?.epoch ?? randomUUID(),
    sequence: (last?.sequence ?? 0) + 1,
    nonce: randomUUID(),
  });
}

/** Whether the store was emptied or rolled back between two different readings. */
export function wentBack(before: Revision | undefined, after: Revision | undefined): boolean {
  return before !== undefined && (after?.epoch !== before.epoch || after.sequence <= before.sequence);
}
