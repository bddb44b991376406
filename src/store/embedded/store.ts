import type { Log } from '../../telemetry/log.ts';
import { type Change, type Store, StoreUnavailable } from '../store.ts';
import { diskWarnings } from './disk.ts';
import { Folder } from './folder.ts';
import { applyChange, countRows, type Database, readRow, scanRows } from './rows.ts';

/** Another process can be frozen while it has the write lock. */
const COMMIT_MS = 5000;

/** LMDB in a folder, which any number of processes on one machine may share. */
export function openEmbedded(dir: string, log: Log): Store {
  const description = `The embedded store in ${dir}`;
  const unavailable = (error: unknown): StoreUnavailable =>
    new StoreUnavailable(`${description} is unavailable: ${error instanceof Error ? error.message : error}.`);

  let folder: Folder;
  try {
    folder = new Folder(dir, log);
  } catch (error) {
    throw unavailable(error);
  }

  const read = async <T>(work: (db: Database) => T): Promise<T> => {
    try {
      const db = folder.database();
      try {
        return work(db);
      } finally {
        // lmdb would keep its snapshot until a timer fires. That hides another process's commit, and uses the files unchecked.
        db.resetReadTxn();
      }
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
      const db = folder.database();
      const apply = (): boolean => {
        folder.confirm(db);
        return !givenUp && applyChange(db, change);
      };
      // Commits of one moment share a transaction and its fsync; a child transaction lets one of them fail alone.
      const made = await Promise.race([db.childTransaction(apply), overdue]);
      folder.confirm(db);
      return made;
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
    incarnation: () => String(folder.reopenings),
    get: (rows) => read((db) => rows.map((row) => readRow(db, row))),
    scan: (table, range) => read((db) => scanRows(db, table, range)),
    count: (table) => read((db) => countRows(db, table)),
    commit,
    warnings: () => read(() => diskWarnings(dir)),
    close: () => folder.close(),
  };
}
