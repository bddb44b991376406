import { type Static, Type } from '@sinclair/typebox';
import type { Route } from '../config/types.ts';
import type { RequestContext } from '../gateway/types.ts';
import { OneOf, Public, Time, timeOf } from '../json/shapes.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { transact } from '../store/transaction.ts';
import { HOUR_MS } from '../usage/period.ts';
import { HOURS_KEPT } from '../usage/stats.ts';

const PER_GROUP = 3;
/** Of each route, and of each of its shadows. */
const PER_LIST = 24;
const REPLY_CHARS = 2000;

export const Example = Type.Object({
  kind: OneOf(['violation', 'lower', 'higher', 'different']),
  at: Time,
  requestId: Public(Type.String()),
  client: Type.String(),
  ref: Type.Optional(Type.String()),
  model: Type.String(),
  code: Type.Optional(
    Public(Type.String({ description: 'Its first violation, without any key that a model made up' })),
  ),
  message: Type.Optional(Type.String()),
  reply: Type.Optional(Type.String({ description: `Its first ${REPLY_CHARS} characters` })),
  severity: Type.Optional(Type.String()),
  queueId: Type.Optional(Type.String({ description: 'For a request that was held: the item has its reply' })),
  delivered: Type.Optional(
    Type.Object(
      { model: Type.String(), severity: Type.Optional(Type.String()), reply: Type.Optional(Type.String()) },
      { description: "The route's own answer, beside a shadow's" },
    ),
  ),
});
export type Example = Static<typeof Example>;

/** Newest first, by `listId`. */
const lists = new Table<Example[]>('report-examples');

const listId = ({ name, contract }: Route, shadowKey = ''): string => `${name} ${contract?.hash} ${shadowKey}`;

/** A copy, since a slice would keep the whole of a large reply in memory. */
export function clip(reply: string | undefined): string | undefined {
  if (reply === undefined || reply.length <= REPLY_CHARS) return reply;
  return `${Buffer.from(reply.slice(0, REPLY_CHARS)).toString()}…`;
}

/** The latest few of each kind and code, so that a common fault hides no rare one. */
function latest(examples: Example[]): Example[] {
  const seen = new Map<string, Set<string>>();
  const kept = examples
    .toSorted((a, b) => Date.parse(b.at) - Date.parse(a.at))
    .filter(({ kind, code = kind, requestId }) => {
      const group = seen.get(code) ?? new Set();
      seen.set(code, group);
      return group.size < PER_GROUP && !group.has(requestId) && group.add(requestId);
    });
  return kept.slice(0, PER_LIST);
}

/** Recent replies that a report shows. No prompt is kept. */
export class ReportExamples {
  private readonly unwritten = new Map<string, Example[]>();

  constructor(private readonly deps: { store: Store; now(): number }) {}

  add(
    { id: requestId, route, client, ref }: RequestContext,
    about: Omit<Example, 'at' | 'requestId' | 'client' | 'ref'>,
    shadowKey?: string,
  ): void {
    const id = listId(route, shadowKey);
    const example = { at: timeOf(this.deps.now()), requestId, client, ref, ...about };
    this.unwritten.set(id, latest([example, ...(this.unwritten.get(id) ?? [])]));
  }

  async flush(): Promise<void> {
    for (const [id, fresh] of [...this.unwritten]) {
      await transact(this.deps.store, async (tx) =>
        tx.put(lists, id, latest([...fresh, ...((await tx.get(lists, id)) ?? [])])),
      );
      if (this.unwritten.get(id) === fresh) this.unwritten.delete(id);
    }
  }

  async load(route: Route, since: number, shadowKey?: string): Promise<Example[]> {
    const id = listId(route, shadowKey);
    const all = [...(this.unwritten.get(id) ?? []), ...((await lists.get(this.deps.store, id)) ?? [])];
    return latest(all).filter(({ at }) => Date.parse(at) >= since);
  }

  /** Replies may quote source code, so they go in time even when their route has left the configuration. */
  async expire(): Promise<void> {
    const { store, now } = this.deps;
    const isRecent = ({ at }: Example): boolean => Date.parse(at) > now() - HOURS_KEPT * HOUR_MS;
    for await (const { id, value } of lists.walk(store, { limit: 20 })) {
      if (value.every(isRecent)) continue;
      await transact(store, async (tx) => {
        const kept = (await tx.get(lists, id))?.filter(isRecent) ?? [];
        if (kept.length > 0) tx.put(lists, id, kept);
        else tx.delete(lists, id);
      });
    }
  }
}
