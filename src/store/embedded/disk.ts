import { randomUUID } from 'node:crypto';
import { rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const MIB = 1024 * 1024;
/** More than a new store's two files take. */
const FIRST_BYTES = 128 * 1024;
/** Room for a few large holds. */
const LOW_BYTES = 64 * MIB;

/** LMDB writes a new lock file through a memory map, which on a full disk kills the process with SIGBUS and no message. */
export function requireRoom(dir: string): void {
  const trial = join(dir, `${randomUUID()}.tmp`);
  try {
    writeFileSync(trial, Buffer.alloc(FIRST_BYTES));
  } finally {
    rmSync(trial, { force: true });
  }
}

/** Reads go on working on a full disk, so nothing else in `/state` would show it. */
export function diskWarnings(dir: string): string[] {
  const { bavail, bsize } = statfsSync(dir);
  const free = bavail * bsize;
  if (free >= LOW_BYTES) return [];
  return [
    `The embedded store's disk has ${Math.floor(free / MIB)} MiB free, and a full one takes no holds or halts. Make room on it.`,
  ];
}
