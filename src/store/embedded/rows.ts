import type { RootDatabase } from 'lmdb';
import type { Change, Check, Entry, Range, Row, Write } from '../store.ts';

export type Database = RootDatabase<string, Buffer>;

/** LMDB takes keys of up to 1,978 bytes. */
const MAX_KEY_BYTES = 1900;

/** A key too long to store is cut to one that is still too long, so it matches no row and bounds a scan as it would whole. */
const rowKey = (table: string, id: string): Buffer => Buffer.from(`r${table}\0${id}`).subarray(0, MAX_KEY_BYTES + 1);
const countKey = (table: string): Buffer => Buffer.from(`c${table}`);

export function readRow(db: Database, { table, id }: Row): string | undefined {
  return db.get(rowKey(table, id));
}

export function countRows(db: Database, table: string): number {
  return counter(db.get(countKey(table)));
}

export function scanRows(db: Database, table: string, { after, before, limit, reverse = false }: Range): Entry[] {
  const stem = rowKey(table, '');
  // With a NUL added, an id becomes the very next one.
  const low = after === undefined ? stem : rowKey(table, `${after}\0`);
  const high = before === undefined ? Buffer.from(`r${table}\x01`) : rowKey(table, before);
  if (limit <= 0 || low.compare(high) >= 0) return [];
  const bounds = reverse
    ? { start: high, end: low, exclusiveStart: true, inclusiveEnd: true }
    : { start: low, end: high };
  return Array.from(db.getRange({ ...bounds, reverse, limit }), ({ key, value }) => ({
    id: key.toString('utf8', stem.length),
    value,
  }));
}

/** Call it inside a write transaction. */
export function applyChange(db: Database, { checks, writes }: Change): boolean {
  if (!checks.every((check) => holds(check, readRow(db, check)))) return false;
  const growth = new Map<string, number>();
  for (const write of writes) growth.set(write.table, (growth.get(write.table) ?? 0) + applyWrite(db, write));
  for (const [table, rows] of growth) {
    if (rows !== 0) db.putSync(countKey(table), String(countRows(db, table) + rows));
  }
  return true;
}

function holds(check: Check, found: string | undefined): boolean {
  return check.kind === 'equals' ? found === check.value : counter(found) <= check.amount;
}

/** Returns the change in the number of rows. */
function applyWrite(db: Database, write: Write): number {
  const key = rowKey(write.table, write.id);
  if (write.kind === 'delete') return db.removeSync(key) ? -1 : 0;
  if (key.length > MAX_KEY_BYTES) throw new Error(`an id in the table ${write.table} is too long`);
  const existed = db.doesExist(key);
  db.putSync(key, write.kind === 'put' ? write.value : String(counter(db.get(key)) + write.amount));
  return existed ? 0 : 1;
}

function counter(text = '0'): number {
  if (!/^-?\d+$/.test(text)) throw new Error('a row used as a counter holds no whole number');
  return Number(text);
}
