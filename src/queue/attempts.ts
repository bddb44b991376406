import type { Transaction } from '../store/transaction.ts';
import { type Attempt, type Failure, isFinal, type StoredItem } from './item.ts';
import { attemptLists, writeItem } from './tables.ts';

/** An item keeps its first attempts and its latest, this many of each. */
export const ATTEMPTS_KEPT = 10;

export const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

/** Adds a later failure of the same request to its open item. An outage never replaces a violation as the reason. */
export async function addFailure(
  tx: Transaction,
  item: StoredItem,
  { reason, message, attempts }: Failure,
): Promise<StoredItem> {
  const before = (await tx.get(attemptLists, item.id)) ?? [];
  const all = [...before, ...attempts];
  const kept = all.filter((_, index) => index < ATTEMPTS_KEPT || index >= all.length - ATTEMPTS_KEPT);
  tx.put(attemptLists, item.id, kept);
  const cause = isFinal(item.reason) && !isFinal(reason) ? {} : { reason, message, model: attempts.at(-1)?.model };
  const updated = { ...item, ...cause, attemptCount: kept.length, bytes: item.bytes + sizeOf(kept) - sizeOf(before) };
  writeItem(tx, item, updated);
  return updated;
}

/** What is recorded of an attempt when the queue has no room for its reply. */
export function withoutReply({ reply: _, violations, ...attempt }: Attempt): Attempt {
  return { ...attempt, violations: violations.slice(0, 1) };
}
