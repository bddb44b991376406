import { type Static, Type } from '@sinclair/typebox';
import { OneOf, Time, timeOf } from '../json/shapes.ts';
import { newId } from '../store/id.ts';
import { Table } from '../store/table.ts';
import type { Transaction } from '../store/transaction.ts';

export const AuditEntry = Type.Object({
  id: Type.String(),
  at: Time,
  by: Type.String({ description: "An admin's name, or `canary` or `gateway`" }),
  action: OneOf([
    'halt',
    'suspend',
    'strike',
    'forgive',
    'promote',
    'force_promote',
    'restore_halt',
    'run_canary',
    'resolve',
    'dismiss',
    'retry',
    'add_fixture',
    'capture_fixture',
    'confirm_fixture',
    'remove_fixture',
  ]),
  subject: Type.String({ description: 'The model, queue item or fixture' }),
  reason: Type.Optional(Type.String()),
});
export type AuditEntry = Static<typeof AuditEntry>;

export const auditLog = new Table<AuditEntry>('audit');

/** Records an act with the change that it made. */
export function audit(tx: Transaction, now: number, entry: Omit<AuditEntry, 'id' | 'at'>): void {
  const id = newId(now);
  tx.put(auditLog, id, { id, at: timeOf(now), ...entry });
}
