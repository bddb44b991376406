import { hash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { Table } from '../store/table.ts';
import type { Transaction } from '../store/transaction.ts';

/** From `RequestKey.exact` to the item that speaks for that request. */
export const itemByRequest = new Table<string>('queue-same');
/** From `RequestKey.rough` to how many of the rows above share it. */
export const roughKeys = new Table<number>('queue-same-rough');

/** What makes two requests the same: route, client and bytes. */
export class RequestKey {
  /** Cheap, and enough to tell that a request was never held, as nearly all were not. */
  readonly rough: string;
  private digest: string | undefined = undefined;

  constructor(
    route: string,
    client: string,
    private readonly bytes: Buffer,
  ) {
    this.rough = `${route} ${client} ${bytes.length} ${crc32(bytes)}`;
  }

  get exact(): string {
    this.digest ??= hash('sha256', this.bytes, 'base64url');
    return `${this.rough} ${this.digest}`;
  }
}

async function recount(tx: Transaction, exact: string, change: number): Promise<void> {
  const rough = exact.slice(0, exact.lastIndexOf(' '));
  const count = ((await tx.get(roughKeys, rough)) ?? 0) + change;
  if (count > 0) tx.put(roughKeys, rough, count);
  else tx.delete(roughKeys, rough);
}

/** `replaces` is the item that spoke for this request until now, as the transaction read it. */
export async function indexRequest(
  tx: Transaction,
  exact: string,
  id: string,
  replaces: string | undefined,
): Promise<void> {
  tx.put(itemByRequest, exact, id);
  if (replaces === undefined) await recount(tx, exact, 1);
}

/** Makes the item's request a new one when it next comes, unless a later item speaks for it already. */
export async function unindexRequest(tx: Transaction, { id, sameKey }: { id: string; sameKey: string }): Promise<void> {
  if ((await tx.get(itemByRequest, sameKey)) !== id) return;
  tx.delete(itemByRequest, sameKey);
  await recount(tx, sameKey, -1);
}
