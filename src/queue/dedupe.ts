import { Table } from '../store/table.ts';
import type { Transaction } from '../store/transaction.ts';
import { isFinal, type StoredItem } from './item.ts';
import { items } from './tables.ts';

/** From each of a request's exact keys to the item that holds that request. */
const itemByRequest = new Table<string>('queue-same');
/** From a rough key to how many of the rows above share it. */
export const roughKeys = new Table<number>('queue-same-rough');

type Keys = Pick<StoredItem, 'id' | 'sameKey' | 'otherKeys'>;
type Read = <Value>(table: Table<Value>, id: string) => Promise<Value | undefined>;

/** Of the items under these keys: a violation that is still open, else the first. */
export async function loadItemUnder(keys: readonly string[], read: Read): Promise<StoredItem | undefined> {
  const ids = new Set(await Promise.all(keys.map((key) => read(itemByRequest, key))));
  const found = await Promise.all([...ids].flatMap((id) => (id === undefined ? [] : [read(items, id)])));
  return found.find(awaitsPerson) ?? found.find(Boolean);
}

const awaitsPerson = (item: StoredItem | undefined): boolean => item?.status === 'open' && isFinal(item.reason);

async function recount(tx: Transaction, exact: string, change: number): Promise<void> {
  const rough = exact.slice(0, exact.lastIndexOf(' '));
  const count = ((await tx.get(roughKeys, rough)) ?? 0) + change;
  if (count > 0) tx.put(roughKeys, rough, count);
  else tx.delete(roughKeys, rough);
}

/** Lets the item be found by its request. Two runs of an agent may share a key, which stays with the one that awaits a person. */
export async function indexRequest(tx: Transaction, { id, sameKey, otherKeys = [] }: Keys): Promise<void> {
  const index = async (key: string): Promise<void> => {
    const earlier = await tx.get(itemByRequest, key);
    if (earlier === undefined) await recount(tx, key, 1);
    else if (awaitsPerson(await tx.get(items, earlier))) return;
    tx.put(itemByRequest, key, id);
  };
  await Promise.all([sameKey, ...otherKeys].map(index));
}

/** Makes the item's request a new one when it next comes, unless a later item holds it already. */
export async function unindexRequest(tx: Transaction, { id, sameKey, otherKeys = [] }: Keys): Promise<void> {
  const unindex = async (key: string): Promise<void> => {
    if ((await tx.get(itemByRequest, key)) !== id) return;
    tx.delete(itemByRequest, key);
    await recount(tx, key, -1);
  };
  await Promise.all([sameKey, ...otherKeys].map(unindex));
}
