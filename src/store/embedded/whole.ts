import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { DATA_FILE } from './files.ts';
import type { Database } from './rows.ts';

/** Reads every row, and begins a write, which reads the list of free pages. */
const READ_ALL = `
const [lmdb, path] = process.argv.slice(1);
const { open, ABORT } = require(lmdb);
const db = open({ path, noSubdir: false, overlappingSync: false, keyEncoding: 'binary', encoding: 'binary' });
for (const row of db.getRange());
db.transactionSync(() => (db.putSync(Buffer.from('trial'), Buffer.alloc(1)), ABORT));`;

/**
 * Whether the data file has every page in use, since reading one that is missing kills the process with SIGBUS. A sound
 * file can end early too, when its last pages were freed unwritten, so a short one is read by a process of its own.
 */
export function isWhole(db: Database, dir: string): boolean {
  const { lastPageNumber, pageSize } = db.getStats() as { lastPageNumber: number; pageSize: number };
  db.resetReadTxn();
  if (statSync(join(dir, DATA_FILE)).size >= (lastPageNumber + 1) * pageSize) return true;
  const lmdb = createRequire(import.meta.url).resolve('lmdb');
  return spawnSync(process.execPath, ['-e', READ_ALL, lmdb, dir], { stdio: 'ignore' }).status === 0;
}
