import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Static, Type } from '@sinclair/typebox';
import pLimit from 'p-limit';
import { OrNull, Time, timeOf } from '../json/shapes.ts';
import { idPrefix, newId } from '../store/id.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { type Transaction, transact } from '../store/transaction.ts';

/** Stored as a list, since there are many. It holds no prompt text. */
export type Delivery = [
  at: number,
  requestId: string,
  client: string,
  route: string,
  model: string,
  severity: string | null,
  path: string | null,
  ref?: string | null,
];

export const Delivered = Type.Object({
  at: Time,
  requestId: Type.String(),
  client: Type.String(),
  route: Type.String(),
  model: Type.String(),
  severity: OrNull(Type.String()),
  path: OrNull(Type.String()),
  ref: Type.Optional(Type.String({ description: "The client's name for the work" })),
});
export type Delivered = Static<typeof Delivered>;

export function deliveredOf([at, requestId, client, route, model, severity, path, ref]: Delivery): Delivered {
  return { at: timeOf(at), requestId, client, route, model, severity, path, ...(ref && { ref }) };
}

/** A batch's id starts with the time that it was sealed. */
const batchesOf = (endpoint: string): Table<Delivery[]> => new Table(`ledger:${endpoint}`);
export const ledgerSizes = new Table<number>('ledger-sizes');
/** The time of the newest delivery that the cap has dropped. */
const cuts = new Table<number>('ledger-cuts');

const BATCH = 1000;

interface Unwritten {
  open: Delivery[];
  sealed: Map<string, Delivery[]>;
  droppedUpTo: number;
}

/** What each endpoint delivered. Written in batches off the request's path, and shared by replicas. */
export class Ledger {
  private readonly unwritten = new Map<string, Unwritten>();
  private readonly serially = pLimit(1);

  constructor(private readonly deps: { store: Store; now(): number; cap(): number }) {}

  record(endpoint: string, delivery: Delivery): void {
    const waiting = this.unwritten.get(endpoint);
    if (waiting) waiting.open.push(delivery);
    else this.unwritten.set(endpoint, { open: [delivery], sealed: new Map(), droppedUpTo: 0 });
  }

  flush(): Promise<void> {
    return this.serially(async () => {
      for (const waiting of this.unwritten.values()) this.seal(waiting);
      const due = [...this.unwritten].filter(([, { sealed }]) => sealed.size > 0);
      await transact(this.deps.store, (tx) =>
        Promise.all(due.map(([endpoint, waiting]) => this.write(tx, endpoint, waiting))),
      );
      for (const [, { sealed }] of due) sealed.clear();
    });
  }

  /** What these endpoints delivered in a span of time, oldest first, under any name or only `model`. It lets requests be served meanwhile. */
  async read(
    sources: readonly { endpoint: string; model?: string | undefined }[],
    from: number,
    until = Number.POSITIVE_INFINITY,
  ): Promise<{ deliveries: Delivery[]; truncated: boolean }> {
    const { store } = this.deps;
    await this.flush();
    const deliveries: Delivery[] = [];
    let sinceTurn = 0;
    for (const { endpoint, model } of sources) {
      for await (const { value } of batchesOf(endpoint).walk(store, { after: idPrefix(from), limit: 20 })) {
        deliveries.push(...value.filter(([at, , , , name]) => at >= from && at <= until && name === (model ?? name)));
        sinceTurn += value.length;
        if (sinceTurn < BATCH) continue;
        sinceTurn = 0;
        await nextTurn();
      }
    }
    const dropped = await cuts.getMany(
      store,
      sources.map(({ endpoint }) => endpoint),
    );
    return {
      deliveries: deliveries.sort((a, b) => a[0] - b[0]),
      truncated: dropped.some((cut) => cut !== undefined && cut >= from),
    };
  }

  /** Gives batches their ids, so that writing one twice stores it once. While the store takes no writes, the cap holds here too. */
  private seal(waiting: Unwritten): void {
    const cap = this.deps.cap();
    const size = Math.min(BATCH, Math.ceil(cap / 10));
    for (let start = 0; start < waiting.open.length; start += size) {
      const batch = waiting.open.slice(start, start + size);
      waiting.sealed.set(newId(this.deps.now()), batch);
    }
    waiting.open = [];
    let total = [...waiting.sealed.values()].reduce((sum, batch) => sum + batch.length, 0);
    for (const [id, batch] of waiting.sealed) {
      if (total <= cap) break;
      total -= batch.length;
      waiting.droppedUpTo = (batch.at(-1) as Delivery)[0];
      waiting.sealed.delete(id);
    }
  }

  private async write(tx: Transaction, endpoint: string, waiting: Unwritten): Promise<void> {
    const { store, cap } = this.deps;
    const table = batchesOf(endpoint);
    const sealed = [...waiting.sealed];
    const stored = await tx.getMany(
      table,
      sealed.map(([id]) => id),
    );
    const fresh = sealed.filter((_, index) => !stored[index]);
    for (const [id, batch] of fresh) tx.put(table, id, batch);
    const size = ((await tx.get(ledgerSizes, endpoint)) ?? 0) + fresh.reduce((sum, [, batch]) => sum + batch.length, 0);

    let left = size;
    let cut = waiting.droppedUpTo;
    if (size > cap()) {
      for await (const { id, value } of table.walk(store, { limit: sealed.length + 1 })) {
        tx.delete(table, id);
        left -= value.length;
        cut = Math.max(cut, (value.at(-1) as Delivery)[0]);
        if (left <= cap()) break;
      }
    }
    tx.put(ledgerSizes, endpoint, left);
    if (cut > 0) tx.put(cuts, endpoint, Math.max(cut, (await tx.get(cuts, endpoint)) ?? 0));
  }
}
