import { digest } from '../json/digest.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Lease } from '../store/lease.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import type { Answered } from '../upstream/types.ts';
import type { CompletedOutcome } from './client.ts';
import { PROBE_VERSION } from './probes.ts';

/** The answers that a run has paid for, so that it can resume after an interruption. Faults are never recorded. */
export interface Cassette {
  replay(key: string): Promise<Answered | undefined>;
  record(key: string, answer: Answered): Promise<void>;
}

/** `recordingId` is drawn for each new run, which therefore replays nothing. Without `attempt`, a second attempt would replay the first. */
export function cassetteKey(
  upstream: Upstream,
  recordingId: string,
  prompt: unknown,
  attempt: number | string,
): string {
  const { provider, id, params } = upstream.model;
  return digest([recordingId, provider.baseUrl, id, params, PROBE_VERSION, prompt, attempt]);
}

type CassetteKind = 'fixtures' | 'probes';

export const cassetteTable = (upstream: Upstream, kind: CassetteKind): Table<Answered> =>
  new Table(`cassette:${kind}:${upstream.canaryKey}`);

export async function eraseCassette(tx: Transaction, upstream: Upstream, kind: CassetteKind): Promise<void> {
  const table = cassetteTable(upstream, kind);
  for await (const { id } of table.walk(tx.store)) tx.delete(table, id);
}

/** A cassette in the store, from which any replica can resume. */
function storedCassette(
  store: Store,
  upstream: Upstream,
  kind: CassetteKind,
  guard: (tx: Transaction) => Promise<void>,
): Cassette {
  const table = cassetteTable(upstream, kind);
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
function bothCassettes(first: Cassette, second: Cassette): Cassette {
  return {
    replay: async (key) => (await first.replay(key)) ?? second.replay(key),
    record: async (key, answer) => {
      await first.record(key, answer);
      await second.record(key, answer);
    },
  };
}

/** The cassette of a run's fixtures or probes: the store's, and a file's before it if one was named. */
export function cassetteOf(
  {
    store,
    upstream,
    lease,
    cassette,
  }: { store: Store; upstream: Upstream; lease: Lease; cassette: Cassette | undefined },
  kind: CassetteKind,
): Cassette {
  const stored = storedCassette(store, upstream, kind, lease.guard);
  return cassette ? bothCassettes(cassette, stored) : stored;
}

/** The recorded answer, or else a new one. `record` is left to the caller, who may have something to store first. */
export async function replayOrAsk(
  cassette: Cassette | undefined,
  key: string,
  ask: () => Promise<CompletedOutcome>,
): Promise<{ outcome: CompletedOutcome; record(): Promise<void> }> {
  const replayed = await cassette?.replay(key);
  const outcome = replayed ?? (await ask());
  const record = async (): Promise<void> => {
    if (!replayed && outcome.kind !== 'fault' && outcome.kind !== 'filtered') await cassette?.record(key, outcome);
  };
  return { outcome, record };
}
