import { execFile } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { lstat, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Checkout } from '../queue/checkout.ts';

const DIFF = ['diff', '--no-ext-diff', '--no-textconv', '--no-color', '--binary', '--full-index', '--submodule=diff'];

async function git(cwd: string, args: string[]): Promise<Buffer> {
  const options = { cwd, encoding: 'buffer', maxBuffer: Number.POSITIVE_INFINITY } as const;
  return (await promisify(execFile)('git', args, options)).stdout;
}

/** Git lists a repository inside another as one untracked path. */
async function digestOfPath(path: string): Promise<string> {
  const found = await lstat(path);
  if (found.isSymbolicLink()) return readlink(path);
  if (found.isDirectory()) return digestOfCheckout(path);
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest('base64url');
}

/** All that an agent could take for the change: the commit, what is staged, what is not, and untracked files. */
async function digestOfCheckout(folder: string): Promise<string> {
  const [untracked, ...tracked] = await Promise.all([
    git(folder, ['ls-files', '--others', '--exclude-standard', '-z']),
    git(folder, ['rev-list', '--max-count=1', '--ignore-missing', 'HEAD', '--']),
    git(folder, [...DIFF, '--cached']),
    git(folder, DIFF),
  ]);
  const hash = createHash('sha256');
  for (const part of [untracked, ...tracked]) hash.update(`${part.length} `).update(part);
  for (const name of untracked.toString().split('\0').slice(0, -1))
    hash.update(`${await digestOfPath(join(folder, name))}\0`);
  return hash.digest('base64url');
}

/** The working copy that a folder is in, or undefined outside one. One that cannot be read whole equals no other. */
export async function readCheckout(cwd: string): Promise<Checkout | undefined> {
  const top = await git(cwd, ['rev-parse', '--show-toplevel']).catch(() => undefined);
  if (!top) return undefined;
  const folder = top.toString().replace(/\n$/, '');
  return { folder, tree: await digestOfCheckout(folder).catch(() => randomUUID()) };
}
