import { raise } from '../alerts/events.ts';
import type { Limits } from '../config/types.ts';
import { timeOf } from '../json/shapes.ts';
import type { ModelRequest } from '../protocol/types.ts';
import type { Transaction } from '../store/transaction.ts';
import { ATTEMPTS_KEPT, addFailure, sizeOf, withoutReply } from './attempts.ts';
import { indexRequest, loadItemUnder } from './dedupe.ts';
import { type Failure, isFinal, type StoredItem } from './item.ts';
import { withRef } from './refs.ts';
import type { RequestKey } from './request-key.ts';
import { attemptLists, holdCountsByProcess, repeats, requests, usage, writeItem } from './tables.ts';

export interface Hold extends Failure {
  /** The id that a new item gets. Holding twice under one id holds once. */
  id: string;
  key: RequestKey;
  route: string;
  client: string;
  requestId: string;
  ref?: string | undefined;
  request: ModelRequest;
}

export interface Joined {
  item: StoredItem | undefined;
  created: boolean;
  grew: boolean;
}

interface Writer {
  limits: Limits;
  now: number;
  /** The row that counts this process's items. */
  processId: string;
  /** Called when the hold turns out only to add to its item's count, which conflicts with no other hold. */
  onRepeat(): void;
}

const SUBJECT_CHARS = 160;
const NAMED_FILE = /^(?:file: |\+\+\+ b\/|#+ File: '?)([^\n']+)|"fileName":"([^"]+)/im;

function subjectOf(request: ModelRequest): string {
  const text = request.text();
  const named = NAMED_FILE.exec(text)?.findLast(Boolean)?.slice(0, SUBJECT_CHARS);
  return (named ?? text.trimEnd().slice(-SUBJECT_CHARS).replace(/^.*\n/s, '')).replace(/\s+/g, ' ').trim();
}

/** Adds to the open item of the same request, or else makes one. */
export async function join(tx: Transaction, hold: Hold, writer: Writer): Promise<Joined> {
  const earlier = await loadItemUnder(hold.key.sought, (table, id) => tx.get(table, id));
  if (earlier?.id === hold.id) return { item: earlier, created: false, grew: false };
  if (earlier?.status !== 'open') {
    tx.replicate = true;
    return { item: await create(tx, hold, writer), created: true, grew: true };
  }
  tx.add(repeats, earlier.id, 1);
  const news = await newsIn(tx, earlier, hold, writer.limits);
  const item = withRef(earlier, hold.ref);
  if (!news) {
    if (item === earlier) writer.onRepeat();
    else writeItem(tx, earlier, item);
    return { item, created: false, grew: false };
  }
  tx.replicate = true;
  return { item: await addFailure(tx, item, news), created: false, grew: true };
}

/** What a repeat adds to its item: a new reason always, and another reply while the item and the queue have room. */
async function newsIn(
  tx: Transaction,
  item: StoredItem,
  failure: Failure,
  { queueBytes }: Limits,
): Promise<Failure | undefined> {
  const { reason, attempts } = failure;
  const newReason = !isFinal(item.reason) && item.reason !== reason;
  const answered = attempts.some(({ outcome }) => outcome === 'violation' || outcome === 'refusal');
  if (!newReason && !(answered && (item.attemptCount ?? 0) < ATTEMPTS_KEPT)) return undefined;
  if (await tx.atMost(usage, 'bytes', queueBytes - sizeOf(attempts))) return failure;
  if (!newReason) return undefined;
  return { ...failure, attempts: isFinal(reason) ? attempts.map(withoutReply) : [] };
}

async function create(tx: Transaction, hold: Hold, writer: Writer): Promise<StoredItem | undefined> {
  const { id, key, route, client, requestId, ref, request, reason, message, attempts } = hold;
  const { queueItems, queueBytes } = writer.limits;
  const bytes = request.bytes.length + sizeOf(attempts);
  const room = await Promise.all([
    tx.atMost(usage, 'items', queueItems - 1),
    tx.atMost(usage, 'bytes', queueBytes - bytes),
  ]);
  if (room.includes(false)) return undefined;
  const { now, processId } = writer;
  const about = {
    route,
    client,
    requestId,
    ref,
    api: request.protocol.name,
    subject: subjectOf(request),
    reason,
    message,
    model: attempts.at(-1)?.model,
  };
  const keys = { sameKey: key.exact, otherKeys: key.aliases };
  const item: StoredItem = { id, status: 'open', ...about, createdAt: timeOf(now), ...keys, bytes };
  writeItem(tx, undefined, item);
  tx.put(requests, id, request.bytes.toString('base64'));
  tx.put(attemptLists, id, attempts);
  await indexRequest(tx, item);
  tx.add(holdCountsByProcess, processId, 1);
  raise(tx, { type: 'hold', id, route, reason, ref }, now);
  return item;
}
