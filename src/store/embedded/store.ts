import { chmodSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { open } from 'lmdb';
import { type Change, type Store, StoreUnavailable } from '../store.ts';
import { diskWarnings, requireRoom } from './disk.ts';
import { applyChange, countRows, type Database, readRow, scanRows } from './rows.ts';

/** Another process can be frozen while it has the write lock. */
const COMMIT_MS = 5000;

/** LMDB in a folder, which any number of processes on one machine may share. */
export function openEmbedded(dir: string): Store {
  const description = `The embedded store in ${dir}`;
  const unavailable = (error: unknown): StoreUnavailable =>
    new StoreUnavailable(`${description} is unavailable: ${error instanceof Error ? error.message : error}.`);

  let db: Database;
  try {
    db = openFolder(dir);
  } catch (error) {
    throw unavailable(error);
  }

  let closed = false;

  const read = async <T>(work: () => T): Promise<T> => {
    // lmdb would print its own internals.
    if (closed) throw unavailable('it has been closed');
    try {
      // lmdb keeps a snapshot until the next turn of the event loop, which would hide another process's commit.
      db.resetReadTxn();
      return work();
    } catch (error) {
      throw unavailable(error);
    }
  };

  const commit = async (change: Change): Promise<boolean> => {
    let timer: NodeJS.Timeout | undefined;
    let givenUp = false;
    const overdue = new Promise<never>((_resolve, reject) => {
      timer = setTimeout(() => {
        givenUp = true;
        reject(new Error(`a write took over ${COMMIT_MS / 1000} s`));
      }, COMMIT_MS);
    });
    try {
      // Commits of one moment share a transaction and its fsync; a child transaction lets one of them fail alone.
      return await Promise.race([db.childTransaction(() => !givenUp && applyChange(db, change)), overdue]);
    } catch (error) {
      // lmdb gives the cause of a failed commit as a second rejected promise.
      const { commitError } = error as { commitError?: Promise<never> };
      throw unavailable(commitError ? await Promise.race([commitError, overdue]).catch((cause) => cause) : error);
    } finally {
      clearTimeout(timer);
    }
  };

  return {
    description,
    incarnation: () => '',
    get: (rows) => read(() => rows.map((row) => readRow(db, row))),
    scan: (table, range) => read(() => scanRows(db, table, range)),
    count: (table) => read(() => countRows(db, table)),
    commit,
    warnings: () => read(() => diskWarnings(dir)),
    close() {
      closed = true;
      return db.close();
    },
  };
}

function openFolder(dir: string): Database {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  // Held requests are source code, so a folder that was already there is closed to others too.
  chmodSync(dir, 0o700);
  if (!existsSync(join(dir, 'lock.mdb'))) requireRoom(dir);
  return open<string, Buffer>({
    path: dir,
    // Otherwise a path with a dot is taken for a file.
    noSubdir: false,
    // Otherwise a commit resolves before it is on disk.
    overlappingSync: false,
    // Its batches have a promise of their own, whose rejection on a full disk nobody could handle.
    eventTurnBatching: false,
    keyEncoding: 'binary',
    encoding: 'string',
  });
}
