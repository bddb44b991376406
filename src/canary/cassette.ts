import { digest } from '../json/digest.ts';
import type { Answered } from '../provider/judge.ts';
import type { Member } from '../registry/roster.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { PROBE_VERSION } from './probes.ts';

/** The answers that a run has paid for, so that it can resume after an interruption. Faults are never recorded. */
export interface Cassette {
  replay(key: string): Promise<Answered | undefined>;
  record(key: string, answer: Answered): Promise<void>;
}

/** `tape` is drawn for each new run, which therefore replays nothing. Without `attempt`, a second attempt would replay the first. */
export function cassetteKey(member: Member, tape: string, prompt: unknown, attempt: number | string): string {
  const { provider, id, params } = member.model;
  return digest([tape, provider.baseUrl, id, params, PROBE_VERSION, prompt, attempt]);
}

type Reel = 'fixtures' | 'probes';

export const reelOf = (member: Member, reel: Reel): Table<Answered> => new Table(`cassette:${reel}:${member.planKey}`);

export async function eraseReel(tx: Transaction, member: Member, reel: Reel): Promise<void> {
  const table = reelOf(member, reel);
  for await (const { id } of table.walk(tx.store)) tx.delete(table, id);
}

/** A cassette in the store, from which any replica can resume. */
export function storedCassette(
  store: Store,
  member: Member,
  reel: Reel,
  guard: (tx: Transaction) => Promise<void>,
): Cassette {
  const table = reelOf(member, reel);
  return {
    replay: (key) => table.get(store, key),
    record: (key, answer) =>
      transact(store, async (tx) => {
        await guard(tx);
        tx.put(table, key, answer);
      }),
  };
}

/** Replays from the first that has the answer, and records on both. */
export function bothCassettes(first: Cassette, second: Cassette): Cassette {
  return {
    replay: async (key) => (await first.replay(key)) ?? second.replay(key),
    record: async (key, answer) => {
      await first.record(key, answer);
      await second.record(key, answer);
    },
  };
}
