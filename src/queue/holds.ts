import { hash, randomUUID } from 'node:crypto';
import { raise } from '../alerts/events.ts';
import type { Limits } from '../config/types.ts';
import { timeOf } from '../json/shapes.ts';
import type { ChatRequest } from '../provider/types.ts';
import type { SharedReads } from '../store/shared-reads.ts';
import type { Store } from '../store/store.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { type Attempt, type HoldReason, isFinal, type StoredItem } from './item.ts';
import { attemptLists, items, repeats, requests, sameRequests, usage, witnesses, writeItem } from './tables.ts';

export interface Failure {
  reason: HoldReason;
  message: string;
  attempts: Attempt[];
}

export interface Hold extends Failure {
  /** The id that a new item gets. Holding twice under one id holds once. */
  id: string;
  sameKey: string;
  route: string;
  client: string;
  requestId: string;
  request: ChatRequest;
}

const SUBJECT_CHARS = 160;
const NAMED_FILE = /^(?:file: |\+\+\+ b\/|#+ File: '?)([^\n']+)/im;

export function sameKeyOf(route: string, client: string, bytes: Buffer): string {
  return `${route} ${client} ${hash('sha256', bytes, 'base64url')}`;
}

function subjectOf(request: ChatRequest): string {
  const text = request.text();
  const named = NAMED_FILE.exec(text)?.[1]?.slice(0, SUBJECT_CHARS);
  return (named ?? text.slice(-SUBJECT_CHARS)).replace(/\s+/g, ' ').trim();
}

const sizeOf = (attempts: readonly Attempt[]): number => Buffer.byteLength(JSON.stringify(attempts));

/** Adds a later failure of the same request to its open item. An outage never replaces a violation as the reason. */
export async function addFailure(
  tx: Transaction,
  item: StoredItem,
  { reason, message, attempts }: Failure,
): Promise<StoredItem> {
  tx.put(attemptLists, item.id, [...((await tx.get(attemptLists, item.id)) ?? []), ...attempts]);
  const cause = isFinal(item.reason) && !isFinal(reason) ? {} : { reason, message, model: attempts.at(-1)?.model };
  const updated = { ...item, ...cause, bytes: item.bytes + sizeOf(attempts) };
  writeItem(tx, item, updated);
  return updated;
}

/** The queue's way in: finds the item that speaks for a request, and stores holds. */
export class Holds {
  private readonly witness = randomUUID();
  private acknowledged = 0;
  private readonly deps: { store: Store; reads: SharedReads; now(): number; limits(): Limits };

  constructor(deps: Holds['deps']) {
    this.deps = deps;
  }

  /** For a request that was never held, this costs one more key in a read that is made anyway. */
  find(sameKey: string): Promise<StoredItem | undefined> {
    const { reads } = this.deps;
    return reads.read(sameRequests.row(sameKey)).then((text) => {
      const id = sameRequests.decode(text);
      return id === undefined ? undefined : reads.read(items.row(id)).then((item) => items.decode(item));
    });
  }

  /** The item, once it is stored; or undefined when the queue is full. */
  async hold(hold: Hold): Promise<StoredItem | undefined> {
    const item = await transact(this.deps.store, async (tx) => {
      const id = await tx.get(sameRequests, hold.sameKey);
      const earlier = id === undefined ? undefined : await tx.get(items, id);
      if (earlier?.id === hold.id) return earlier;
      if (earlier?.status !== 'open') return this.create(tx, hold);
      tx.add(repeats, earlier.id, 1);
      const isNews = hold.attempts.some(({ outcome }) => outcome === 'violation' || outcome === 'refusal');
      return isNews || (!isFinal(earlier.reason) && earlier.reason !== hold.reason)
        ? addFailure(tx, earlier, hold)
        : earlier;
    });
    if (item?.id === hold.id) this.acknowledged++;
    return item;
  }

  /** Alerts, and says how many, if the store has lost holds that it had acknowledged to this process. */
  async checkForLoss(): Promise<number> {
    const { store, now } = this.deps;
    const expected = this.acknowledged;
    if (expected === 0) return 0;
    const lostHolds = expected - ((await witnesses.get(store, this.witness)) ?? 0);
    if (lostHolds > 0) {
      await transact(store, (tx) => raise(tx, { type: 'store_data_lost', restoredHalts: [], lostHolds }, now()));
      this.acknowledged -= lostHolds;
    }
    return Math.max(lostHolds, 0);
  }

  async close(): Promise<void> {
    if (this.acknowledged > 0) await transact(this.deps.store, (tx) => tx.delete(witnesses, this.witness));
  }

  private async create(tx: Transaction, hold: Hold): Promise<StoredItem | undefined> {
    const { id, sameKey, route, client, requestId, request, reason, message, attempts } = hold;
    const { queueItems, queueBytes } = this.deps.limits();
    const bytes = request.bytes.length + sizeOf(attempts);
    const room = await Promise.all([
      tx.atMost(usage, 'items', queueItems - 1),
      tx.atMost(usage, 'bytes', queueBytes - bytes),
    ]);
    if (room.includes(false)) return undefined;
    const now = this.deps.now();
    const about = {
      route,
      client,
      requestId,
      subject: subjectOf(request),
      reason,
      message,
      model: attempts.at(-1)?.model,
    };
    const item: StoredItem = { id, status: 'open', ...about, createdAt: timeOf(now), sameKey, bytes };
    writeItem(tx, undefined, item);
    tx.put(requests, id, request.bytes.toString());
    tx.put(attemptLists, id, attempts);
    tx.put(sameRequests, sameKey, id);
    tx.add(witnesses, this.witness, 1);
    raise(tx, { type: 'hold', id, route, reason }, now);
    return item;
  }
}
