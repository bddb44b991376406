import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

/** Where tests keep what they install, outside the project. */
export const cacheFolder = (name: string) => join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), name);

/** Has `fill` make a folder, unless it has done so before. What an interrupted try left is removed first. */
export function cached(folder: string, fill: () => void) {
  const marker = join(folder, '.complete');
  if (existsSync(marker)) return folder;
  console.error(`Preparing ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(dirname(folder), { recursive: true });
  fill();
  writeFileSync(marker, '');
  return folder;
}
