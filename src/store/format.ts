import { type Store, StoreUnavailable } from './store.ts';
import { Table } from './table.ts';
import { type Transaction, transact } from './transaction.ts';

/**
 * Format 2 adds tables and optional fields to format 1, whose rows are read as they are. A reader of format 1 would serve a
 * suspended model, and take every held request for chat.
 */
export const FORMAT = 2;
const meta = new Table<number>('meta');

/** Records the layout of the stored data, so that an older release can tell that it must not touch it. */
export function stampFormat(tx: Transaction): void {
  tx.put(meta, 'format', FORMAT);
}

/** Stamps a new or older store, and refuses one that a newer release has written. */
export function requireFormat(store: Store): Promise<void> {
  return transact(store, async (tx) => {
    const found = await tx.get(meta, 'format');
    if (found === undefined || found < FORMAT) stampFormat(tx);
    else if (found > FORMAT) {
      throw new StoreUnavailable(
        `${store.description} holds data in format ${found}, and this canarygate reads up to format ${FORMAT}. Upgrade canarygate.`,
      );
    }
  });
}
