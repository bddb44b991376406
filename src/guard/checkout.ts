import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { promisify } from 'node:util';
import type { Checkout } from '../queue/checkout.ts';

async function git(...args: string[]): Promise<Buffer> {
  return (await promisify(execFile)('git', args, { encoding: 'buffer', maxBuffer: Number.POSITIVE_INFINITY })).stdout;
}

/** The working copy that this process is in, or undefined outside one. */
export async function readCheckout(): Promise<Checkout | undefined> {
  const read = await Promise.all([
    git('rev-parse', '--show-toplevel', 'HEAD^{tree}'),
    git('diff', '--no-ext-diff', '--no-textconv', '--no-color', '--no-relative', '--binary', 'HEAD'),
  ]).catch(() => undefined);
  if (!read) return undefined;
  const [folder = '', committed = ''] = read[0].toString().split('\n');
  return { folder, tree: hash('sha256', Buffer.concat([Buffer.from(committed), read[1]]), 'base64url') };
}
