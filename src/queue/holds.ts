import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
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

interface Joined {
  item: StoredItem | undefined;
  created: boolean;
}

const UNSTORED_BYTES = 32 * 1024 * 1024;
const ENTRY_BYTES = 1024;
const SUBJECT_CHARS = 160;
const NAMED_FILE = /^(?:file: |\+\+\+ b\/|#+ File: '?)([^\n']+)|"fileName":"([^"]+)/im;

function subjectOf(request: ChatRequest): string {
  const text = request.text();
  const named = NAMED_FILE.exec(text)?.findLast(Boolean)?.slice(0, SUBJECT_CHARS);
  return (named ?? text.trimEnd().slice(-SUBJECT_CHARS).replace(/^.*\n/s, '')).replace(/\s+/g, ' ').trim();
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
  /** Violations that could not be stored, by rough key. Without them, a repeat of the request would ask a model again. */
  private readonly unstored = new LRUCache<string, { exact: string; failure: Failure }>({
    maxSize: UNSTORED_BYTES,
    sizeCalculation: ({ failure }) => sizeOf(failure.attempts) + ENTRY_BYTES,
  });
  private acknowledged = 0;
  private underWay = 0;
  private hasHeld = false;
  private readonly deps: { store: Store; reads: SharedReads; now(): number; limits(): Limits };

  constructor(deps: Holds['deps']) {
    this.deps = deps;
  }

  /** For a request that was never held, this costs one more key in a read that is made anyway. */
  find(key: RequestKey): Promise<StoredItem | undefined> {
    const alike = this.deps.reads.read(roughKeys.row(key.rough));
    return alike.then((count) => (count === undefined ? undefined : this.speakerOf(key)));
  }

  /** The violation that this request met on this replica, if the queue could not take it then. */
  owed(key: RequestKey): Failure | undefined {
    const found = this.unstored.size > 0 ? this.unstored.get(key.rough) : undefined;
    return found && found.exact === key.exact ? found.failure : undefined;
  }

  /** The item, once it is stored; or undefined when the queue is full. */
  async hold(hold: Hold): Promise<StoredItem | undefined> {
    const { key, reason, message, attempts } = hold;
    let joined: Joined | undefined;
    this.hasHeld = true;
    this.underWay++;
    try {
      joined = await transact(this.deps.store, (tx) => this.join(tx, hold));
      return joined.item;
    } finally {
      this.underWay--;
      if (joined?.item && joined.created) this.acknowledged++;
      if (isFinal(reason) && joined?.item) this.unstored.delete(key.rough);
      else if (isFinal(reason) && attempts.length > 0)
        this.unstored.set(key.rough, { exact: key.exact, failure: { reason, message, attempts } });
    }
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

  private async speakerOf(key: RequestKey): Promise<StoredItem | undefined> {
    const { reads } = this.deps;
    const id = speakers.decode(await reads.read(speakers.row(key.exact)));
    return id === undefined ? undefined : items.decode(await reads.read(items.row(id)));
  }

  /** Adds to the open item of the same request, or else makes one. */
  private async join(tx: Transaction, hold: Hold): Promise<Joined> {
    const id = await tx.get(speakers, hold.key.exact);
    const earlier = id === undefined ? undefined : await tx.get(items, id);
    if (earlier?.id === hold.id) return { item: earlier, created: false };
    if (earlier?.status !== 'open') return { item: await this.create(tx, hold, id), created: true };
    tx.add(repeats, earlier.id, 1);
    const answered = hold.attempts.some(({ outcome }) => outcome === 'violation' || outcome === 'refusal');
    const isNews = answered || (!isFinal(earlier.reason) && earlier.reason !== hold.reason);
    return { item: isNews ? await addFailure(tx, earlier, hold) : earlier, created: false };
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
    tx.put(requests, id, request.bytes.toString('base64'));
    tx.put(attemptLists, id, attempts);
    await speakFor(tx, key.exact, id, replaces);
    tx.add(witnesses, this.witness, 1);
    raise(tx, { type: 'hold', id, route, reason }, now);
    return item;
  }
}
