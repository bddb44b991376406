import { randomUUID } from 'node:crypto';
import { type Store, StoreUnavailable } from './store.ts';
import { Table } from './table.ts';
import { type Transaction, transact } from './transaction.ts';

const holders = new Table<string>('lease-holders');
// Apart from the holder, so that a renewal does not conflict with the holder's own guarded writes.
const expiries = new Table<number>('lease-expiries');

const TERM_MS = 8000;
/** An expiry further off than this was written under a clock that was wrong. */
const MAX_SKEW_MS = 300_000;

export class LeaseLost extends Error {}

export interface Lease {
  /** Aborts when the lease is lost or released. */
  readonly signal: AbortSignal;
  /** Makes a transaction commit only while this lease stands. Safety rests on this, not on clocks. */
  guard(tx: Transaction): Promise<void>;
  release(): Promise<void>;
}

/** Takes the named lease if nobody has it, and renews it until released. */
export async function takeLease(store: Store, name: string, now: () => number): Promise<Lease | undefined> {
  const token = randomUUID();
  let expiresAt = now() + TERM_MS;
  const taken = await transact(store, async (tx) => {
    const left = ((await tx.get(expiries, name)) ?? 0) - now();
    if (left > 0 && left < MAX_SKEW_MS) return false;
    tx.put(holders, name, token);
    tx.put(expiries, name, expiresAt);
    return true;
  });
  if (!taken) return undefined;

  const ended = new AbortController();
  const end = (): void => {
    clearInterval(renewal);
    ended.abort(new LeaseLost(`This process no longer holds the ${name} lease.`));
  };
  const guard = async (tx: Transaction): Promise<void> => {
    if ((await tx.get(holders, name)) !== token) end();
    ended.signal.throwIfAborted();
  };
  const renew = async (tx: Transaction): Promise<number> => {
    await guard(tx);
    const until = now() + TERM_MS;
    tx.put(expiries, name, until);
    return until;
  };
  const renewal = setInterval(async () => {
    expiresAt = await transact(store, renew).catch(() => expiresAt);
    if (expiresAt <= now()) end();
  }, TERM_MS / 4).unref();

  const release = async (): Promise<void> => {
    end();
    await transact(store, async (tx) => {
      if ((await tx.get(holders, name)) !== token) return;
      tx.delete(holders, name);
      tx.delete(expiries, name);
    }).catch((error: unknown) => {
      // A lease that cannot be given back runs out by itself.
      if (!(error instanceof StoreUnavailable)) throw error;
    });
  };
  return { signal: ended.signal, guard, release };
}
