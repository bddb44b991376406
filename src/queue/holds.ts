import { randomUUID } from 'node:crypto';
import { raise } from '../alerts/events.ts';
import type { Limits } from '../config/types.ts';
import { timeOf } from '../json/shapes.ts';
import type { ChatRequest } from '../provider/types.ts';
import type { SharedReads } from '../store/shared-reads.ts';
import type { Store } from '../store/store.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { type Attempt, type HoldReason, isFinal, type StoredItem } from './item.ts';
import { type RequestKey, roughKeys, speakers, speakFor } from './same.ts';
import { attemptLists, items, repeats, requests, usage, witnesses, writeItem } from './tables.ts';

export interface Failure {
  reason: HoldReason;
  message: string;
  attempts: Attempt[];
}

export interface Hold extends Failure {
  /** The id that a new item gets. Holding twice under one id holds once. */
  id: string;
  key: RequestKey;
  route: string;
  client: string;
  requestId: string;
  request: ChatRequest;
}

const SUBJECT_CHARS = 160;
const NAMED_FILE = /^(?:file: |\+\+\+ b\/|#+ File: '?)([^\n']+)/im;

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
  private underWay = 0;
  private hasHeld = false;
  private readonly deps: { store: Store; reads: SharedReads; now(): number; limits(): Limits };

  constructor(deps: Holds['deps']) {
    this.deps = deps;
  }

  /** For a request that was never held, this costs one more key in a read that is made anyway. */
  async find(key: RequestKey): Promise<StoredItem | undefined> {
    const { reads } = this.deps;
    if ((await reads.read(roughKeys.row(key.rough))) === undefined) return undefined;
    const id = speakers.decode(await reads.read(speakers.row(key.exact)));
    return id === undefined ? undefined : items.decode(await reads.read(items.row(id)));
  }

  /** The item, once it is stored; or undefined when the queue is full. */
  async hold(hold: Hold): Promise<StoredItem | undefined> {
    this.hasHeld = true;
    this.underWay++;
    let created = false;
    const item = await transact(this.deps.store, async (tx) => {
      const id = await tx.get(speakers, hold.key.exact);
      const earlier = id === undefined ? undefined : await tx.get(items, id);
      created = earlier?.id !== hold.id && earlier?.status !== 'open';
      if (earlier?.id === hold.id) return earlier;
      if (earlier?.status !== 'open') return this.create(tx, hold, id);
      tx.add(repeats, earlier.id, 1);
      const isNews = hold.attempts.some(({ outcome }) => outcome === 'violation' || outcome === 'refusal');
      return isNews || (!isFinal(earlier.reason) && earlier.reason !== hold.reason)
        ? addFailure(tx, earlier, hold)
        : earlier;
    }).finally(() => this.underWay--);
    if (item && created) this.acknowledged++;
    return item;
  }

  /** Alerts, and says how many, if the store has lost holds that it had acknowledged to this process. */
  async checkForLoss(): Promise<number> {
    const { store, now } = this.deps;
    const expected = this.acknowledged;
    if (!this.hasHeld) return 0;
    const stored = (await witnesses.get(store, this.witness)) ?? 0;
    const lostHolds = expected - stored;
    if (lostHolds > 0) {
      await transact(store, (tx) => raise(tx, { type: 'store_data_lost', restoredHalts: [], lostHolds }, now()));
      this.acknowledged -= lostHolds;
    } else if (this.underWay === 0) {
      // A hold that was stored but never acknowledged counts from now on, or it would hide the loss of another.
      this.acknowledged = Math.max(this.acknowledged, stored);
    }
    return Math.max(lostHolds, 0);
  }

  async close(): Promise<void> {
    if (this.hasHeld) await transact(this.deps.store, (tx) => tx.delete(witnesses, this.witness));
  }

  private async create(tx: Transaction, hold: Hold, replaces: string | undefined): Promise<StoredItem | undefined> {
    const { id, key, route, client, requestId, request, reason, message, attempts } = hold;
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
    const item: StoredItem = { id, status: 'open', ...about, createdAt: timeOf(now), sameKey: key.exact, bytes };
    writeItem(tx, undefined, item);
    tx.put(requests, id, request.bytes.toString());
    tx.put(attemptLists, id, attempts);
    await speakFor(tx, key.exact, id, replaces);
    tx.add(witnesses, this.witness, 1);
    raise(tx, { type: 'hold', id, route, reason }, now);
    return item;
  }
}
