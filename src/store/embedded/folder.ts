import { chmodSync, existsSync, mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { open } from 'lmdb';
import type { Log } from '../../telemetry/log.ts';
import { requireRoom } from './disk.ts';
import { DATA_FILE, Files, LOCK_FILE } from './files.ts';
import type { Database } from './rows.ts';
import { isWhole } from './whole.ts';

const MAP_BYTES = 1024 ** 3;
const REMEDY =
  'Stop canarygate and restore a backup. Or remove the folder while it runs: it then starts an empty store, and puts back the halts that it knows of';

/** Keeps a database open on the files that are in the folder now. While they are damaged, every use fails at once. */
export class Folder {
  /** How many times the files were found gone, and opened afresh. */
  reopenings = 0;
  private opened: Opened;
  private reported = false;
  private closed = false;

  constructor(
    private readonly dir: string,
    private readonly log: Log,
  ) {
    if (existsSync(join(dir, LOCK_FILE)) && !statSync(join(dir, DATA_FILE), { throwIfNoEntry: false })?.size)
      log.error(
        { dir },
        `The embedded store's ${DATA_FILE} is empty or missing, so it starts with no halts and no holds`,
      );
    this.opened = openFiles(dir);
  }

  /** Throws, with the cause, if there is none that is safe to use. */
  database(): Database {
    // lmdb would print its own internals.
    if (this.closed) throw new Error('it has been closed');
    const condition = this.opened.files.check();
    if (condition.kind === 'damaged') {
      const { cause } = condition;
      if (!this.reported) this.log.error({ dir: this.dir, cause }, `The embedded store is damaged. ${REMEDY}.`);
      this.reported = true;
      throw new Error(`${cause}. ${REMEDY}`);
    }
    if (condition.kind === 'gone') this.reopen();
    return this.opened.db;
  }

  /** Throws unless what was written to `db` is in the folder. */
  confirm(db: Database): void {
    // A write that was under way at `close` still counts.
    if (db !== this.opened.db || this.opened.files.check().kind !== 'intact')
      throw new Error('its files were removed or truncated during a write');
  }

  async close(): Promise<void> {
    this.closed = true;
    try {
      this.opened.files.check();
    } finally {
      await this.opened.db.close();
    }
  }

  private reopen(): void {
    const { db } = this.opened;
    this.opened = openFiles(this.dir);
    this.reopenings++;
    this.reported = false;
    this.log.error({ dir: this.dir }, "The embedded store's files were removed or replaced, and their data is lost");
    db.close().catch((err: unknown) => this.log.warn({ err }, 'Could not close the removed files'));
  }
}

interface Opened {
  db: Database;
  files: Files;
}

function openFiles(dir: string): Opened {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  // Held requests are source code, so a folder that was already there is closed to others too.
  chmodSync(dir, 0o700);
  if (!existsSync(join(dir, LOCK_FILE))) requireRoom(dir);
  const db = open<string, Buffer>({
    path: dir,
    // Otherwise a path with a dot is taken for a file.
    noSubdir: false,
    // Otherwise a commit resolves before it is on disk.
    overlappingSync: false,
    // Its batches have a promise of their own, whose rejection on a full disk nobody could handle.
    eventTurnBatching: false,
    // Each time its map is outgrown, lmdb adds another, and pages count in the RSS once for each. Windows would fill the file to this size.
    mapSize: process.platform === 'win32' ? undefined : MAP_BYTES,
    keyEncoding: 'binary',
    encoding: 'string',
  });
  if (!isWhole(db, dir)) {
    void db.close();
    throw new Error(
      `${DATA_FILE} was truncated. Restore a backup, or remove the folder to start with no halts and no holds`,
    );
  }
  return { db, files: new Files(dir) };
}
