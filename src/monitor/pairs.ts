import { type Static, Type } from '@sinclair/typebox';
import { highest } from '../contract/severity.ts';
import type { Comparison } from '../gateway/events.ts';
import { clip } from '../json/clip.ts';
import { OneOf, Time, timeOf } from '../json/shapes.ts';
import { textOf } from '../protocol/reading.ts';
import { idPrefix, newId } from '../store/id.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { transact } from '../store/transaction.ts';

const KINDS = ['cross_check', 'unheard'] as const;

const Side = Type.Object({
  model: Type.String(),
  valid: Type.Boolean(),
  severity: Type.Optional(Type.String()),
  reply: Type.String({ description: 'Cut short. For one that broke the contract, what was wrong with it' }),
});
type Side = Static<typeof Side>;

/** Two models' replies to one request. The request is not kept. */
export const Pair = Type.Object({
  id: Type.String(),
  at: Time,
  kind: OneOf(KINDS),
  route: Type.String(),
  requestId: Type.String(),
  ref: Type.Optional(Type.String()),
  own: Side,
  other: Side,
});
export type Pair = Static<typeof Pair>;

/** For each model, of each kind. */
const PAIRS_KEPT = 30;
const KEPT_MS = 14 * 24 * 3_600_000;
const REPLY_CHARS = 2000;

const pairsOf = (model: string, kind: Pair['kind']): Table<Pair> => new Table(`pairs:${kind}:${model}`);

function sideOf({ upstream, verdict }: Comparison['own'], levels: readonly string[]): Side {
  const model = upstream.model.name;
  if (verdict.kind !== 'pass')
    return {
      model,
      valid: false,
      reply: clip(verdict.violations.map(({ message }) => message).join('\n'), REPLY_CHARS),
    };
  const severity = levels[highest(verdict.answers)?.level ?? -1];
  return { model, valid: true, severity, reply: clip(verdict.choices.map(textOf).join('\n\n'), REPLY_CHARS) };
}

/** A model's latest pairs, newest first. */
export async function loadPairs(store: Store, model: string): Promise<Pair[]> {
  const range = { reverse: true, limit: PAIRS_KEPT };
  const rows = await Promise.all(KINDS.map((kind) => pairsOf(model, kind).scan(store, range)));
  return rows
    .flat()
    .map(({ value }) => value)
    .sort((a, b) => (a.id < b.id ? 1 : -1));
}

export function expirePairs(store: Store, models: Iterable<string>, now: number): Promise<void> {
  const tables = [...models].flatMap((model) => KINDS.map((kind) => pairsOf(model, kind)));
  return transact(store, async (tx) => {
    const expire = async (table: Table<Pair>): Promise<void> => {
      for await (const { id } of table.walk(store, { before: idPrefix(now - KEPT_MS) })) tx.delete(table, id);
    };
    await Promise.all(tables.map(expire));
  });
}

/** Keeps each model's latest pairs, for a person to read. */
export class PairLog {
  private unwritten = new Map<string, Pair[]>();

  constructor(private readonly deps: { store: Store; now(): number }) {}

  add({ kind, context: { id: requestId, ref, route }, own, other: { upstream, verdict } }: Comparison): void {
    if (!verdict) return;
    const now = this.deps.now();
    const levels = route.contract?.levels ?? [];
    const sides = { own: sideOf(own, levels), other: sideOf({ upstream, verdict }, levels) };
    const { name } = pairsOf(sides.own.model, kind);
    const pair = { id: newId(now), at: timeOf(now), kind, route: route.name, requestId, ref, ...sides };
    this.unwritten.set(name, [...(this.unwritten.get(name) ?? []), pair].slice(-PAIRS_KEPT));
  }

  /** Pairs are only examples, so those that the store does not take are dropped. */
  async flush(): Promise<void> {
    const { store } = this.deps;
    const { unwritten } = this;
    this.unwritten = new Map();
    for (const [name, pairs] of unwritten) {
      const table = new Table<Pair>(name);
      const ids = (await store.scan(name, { reverse: true, limit: 4 * PAIRS_KEPT })).map(({ id }) => id);
      await transact(store, (tx) => {
        for (const [index, id] of ids.entries()) if (index >= PAIRS_KEPT - pairs.length) tx.delete(table, id);
        for (const pair of pairs) tx.put(table, pair.id, pair);
      });
    }
  }
}
