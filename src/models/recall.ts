import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Static, Type } from '@sinclair/typebox';
import { OrNull, Time, timeOf } from '../json/shapes.ts';
import type { Store } from '../store/store.ts';
import { Change, Changes } from '../usage/changes.ts';
import { Delivered, type Delivery, deliveredOf, type Ledger } from '../usage/ledger.ts';
import { refMatcher } from '../usage/ref.ts';
import { haltKeys, historyOf, latestHalts, liftId, lifts } from './halts.ts';
import { Halt } from './records.ts';
import { lastCleanRunOf } from './registry.ts';
import { type ModelSnapshot, recordsOf } from './snapshot.ts';
import { isSuspension, LATE_ENTRY_MS, suspensionKeys } from './suspension.ts';

export const RecallHalt = Type.Object({
  ...Type.Pick(Halt, ['id', 'at', 'cause', 'reason', 'by', 'route']).properties,
  promotedAt: OrNull(Time),
});
export type RecallHalt = Static<typeof RecallHalt>;

export const Recall = Type.Object({
  halt: OrNull(RecallHalt),
  halts: Type.Array(RecallHalt, { description: 'Newest first. Pass an id as `halt` for its list' }),
  since: OrNull(Time),
  truncated: Type.Boolean({ description: "The ledger's cap has dropped deliveries that belong in this list" }),
  items: Type.Array(Delivered, { description: 'Oldest first' }),
  changes: Type.Array(Change, { description: 'The refs of those items, each once: the changes to review again' }),
});
export type Recall = Static<typeof Recall>;

/** A recall list before it is serialised. */
export interface StoredRecall extends Omit<Recall, 'items' | 'changes'> {
  deliveries: Delivery[];
}

/** An id starts with its time, in base 36. */
const timeOfId = (id: string): number => Number.parseInt(id.slice(0, 9), 36);

/** Every halt and suspension that a model has had, under its name or its endpoint. Those that stand come first, then the newest. */
async function haltsOf(store: Store, own: ModelSnapshot): Promise<(Omit<Halt, 'evidence'> & RecallHalt)[]> {
  const { upstream, suspensions } = own;
  const keys = [
    ...haltKeys(upstream),
    ...upstream.bindings.flatMap(({ route }) => suspensionKeys(route.name, upstream)),
  ];
  const histories = await Promise.all(keys.map((key) => historyOf(key).all(store)));
  const latest = await latestHalts.get(store, own.upstream.model.name);
  const past = new Map([
    ...histories.flatMap((history) => [...history]),
    ...(latest ? [[latest.id, latest] as const] : []),
  ]);
  const standing = new Map([...own.halts, ...suspensions].map((halt) => [halt.id, halt]));
  const lifted = [...past.values()].filter(({ id }) => !standing.has(id)).sort((a, b) => (a.id < b.id ? 1 : -1));
  const promotions = await Promise.all(
    lifted.map((halt) =>
      lifts.getMany(
        store,
        keys.map((key) => liftId(key, halt)),
      ),
    ),
  );
  return [
    ...[...standing.values()].map((halt) => ({ ...halt, promotedAt: null })),
    ...lifted.flatMap((halt, index) => {
      const promotion = promotions[index]?.find(Boolean);
      return promotion ? [{ ...halt, promotedAt: timeOf(timeOfId(promotion)) }] : [];
    }),
  ];
}

/**
 * What a model delivered between a halt and the last clean run before it: the named halt, or else the latest. For a
 * suspension, what it delivered on that route since before its fall. For a model that was never halted, since its last
 * clean run. Undefined if it has had no halt with that id.
 */
export async function recallOf(
  { store, ledger, now }: { store: Store; ledger: Ledger; now(): number },
  own: ModelSnapshot,
  haltId: string | undefined,
): Promise<StoredRecall | undefined> {
  const { upstream } = own;
  const found = await haltsOf(store, own);
  const halt = haltId === undefined ? found[0] : found.find(({ id }) => id === haltId);
  if (!halt && haltId !== undefined) return undefined;

  const suspension = halt && isSuspension(halt) ? halt : undefined;
  const since = halt ? (suspension?.since ?? halt.lastCleanRun) : lastCleanRunOf(upstream, recordsOf(own), now());
  const endpoint = halt?.endpoint ?? upstream.endpoint;
  const { deliveries: all, truncated } = await ledger.read(
    // The name may have stood for another endpoint on another replica.
    endpoint === upstream.endpoint
      ? [{ endpoint }]
      : [{ endpoint }, { endpoint: upstream.endpoint, model: halt?.model }],
    since ? Date.parse(since) : 0,
    halt?.promotedAt
      ? Math.min(Date.parse(halt.widenedAt ?? halt.at) + LATE_ENTRY_MS, Date.parse(halt.promotedAt))
      : undefined,
  );
  const deliveries = suspension ? all.filter(([, , , route]) => route === suspension.route) : all;
  const halts = found.map(({ id, at, cause, reason, by, route, promotedAt }) => ({
    id,
    at,
    cause,
    reason,
    by,
    route,
    promotedAt,
  }));
  return { halt: halts.find(({ id }) => id === halt?.id) ?? null, halts, since: since ?? null, truncated, deliveries };
}

const ITEMS_PER_TURN = 1000;

/** The JSON of a list's entries, a slice in each turn of the event loop. */
async function* entriesJson<T>(list: readonly T[], show: (slice: T[]) => unknown[]): AsyncGenerator<string> {
  let comma = '';
  for (let start = 0; start < list.length; start += ITEMS_PER_TURN) {
    const entries = show(list.slice(start, start + ITEMS_PER_TURN));
    if (entries.length > 0) {
      yield comma + JSON.stringify(entries).slice(1, -1);
      comma = ',';
    }
    await nextTurn();
  }
}

/**
 * The JSON of a `Recall`, in pieces. A full list is tens of megabytes, which in one piece would stall every request.
 * With `ref`, it has only the deliveries whose ref holds that text.
 */
export async function* recallJson({ deliveries, ...about }: StoredRecall, ref?: string): AsyncGenerator<string> {
  const matches = ref === undefined ? () => true : refMatcher(ref);
  const changes = new Changes();
  yield `${JSON.stringify(about).slice(0, -1)},"items":[`;
  yield* entriesJson(deliveries, (slice) => {
    const items = slice.map(deliveredOf).filter((item) => matches(item.ref));
    changes.add(items);
    return items;
  });
  yield '],"changes":[';
  yield* entriesJson(changes.list(), (slice) => slice);
  yield ']}';
}
