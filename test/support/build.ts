import { cpSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

/** A copy of a build, beside it, with one place in its code changed. */
export function patchedBuild(build: string, pattern: RegExp, replacement: string): string {
  const chunks = readdirSync(join(build, 'chunks')).map((name) => join('chunks', name));
  const found = chunks.filter((chunk) => pattern.test(readFileSync(join(build, chunk), 'utf8')));
  if (found.length !== 1) throw new Error(`${found.length} files of ${build} match ${pattern}.`);
  const copy = mkdtempSync(join(dirname(resolve(build)), '.test-build-patched-'));
  cpSync(build, copy, { recursive: true });
  const file = join(copy, found[0]!);
  writeFileSync(file, readFileSync(file, 'utf8').replace(pattern, replacement));
  return copy;
}
