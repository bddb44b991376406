import { statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';

export const DATA_FILE = 'data.mdb';
export const LOCK_FILE = 'lock.mdb';

export type Condition =
  | { kind: 'intact' }
  /** Neither file is in the folder any more, so a store can be opened there afresh. */
  | { kind: 'gone' }
  | { kind: 'damaged'; cause: string };

const INTACT: Condition = { kind: 'intact' };

/**
 * The files that LMDB has open. It goes on writing to a file that was removed, and reading one that was truncated kills
 * the process with SIGBUS, so they are checked before each use. LMDB itself never shrinks or replaces them.
 */
export class Files {
  private readonly known: { name: string; path: string; ino: number; size: number }[];
  /** Kept, since a truncated file that grows again has still lost its pages. */
  private damage: Condition | undefined;

  constructor(dir: string) {
    this.known = [DATA_FILE, LOCK_FILE].map((name) => {
      const path = join(dir, name);
      const { ino, size } = statSync(path);
      return { name, path, ino, size };
    });
  }

  check(): Condition {
    const missing: string[] = [];
    for (const file of this.known) {
      const found = statSync(file.path, { throwIfNoEntry: false });
      if (found?.ino !== file.ino) missing.push(file.name);
      else if (found.size >= file.size) file.size = found.size;
      else {
        this.damage ??= { kind: 'damaged', cause: `${file.name} was truncated` };
        // LMDB writes to its map of the lock file even to close, and that file holds no data.
        if (file.name === LOCK_FILE) truncateSync(file.path, file.size);
      }
    }
    if (missing.length === this.known.length) return { kind: 'gone' };
    if (this.damage || missing.length === 0) return this.damage ?? INTACT;
    return { kind: 'damaged', cause: `${missing[0]} was removed or replaced` };
  }
}
