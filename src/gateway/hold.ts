import { closeItem } from '../queue/closing.ts';
import type { Failure } from '../queue/holds.ts';
import { isFinal, type Resolution, type StoredItem } from '../queue/item.ts';
import type { RequestKey } from '../queue/request-key.ts';
import { items } from '../queue/tables.ts';
import { newId } from '../store/id.ts';
import { retryWhileUnavailable } from '../store/retry.ts';
import { StoreUnavailable } from '../store/store.ts';
import { transact } from '../store/transaction.ts';
import type { Gateway, Held, Refused, RequestContext } from './types.ts';

/** The client hears of a hold only once it is stored. */
export async function hold(
  gateway: Gateway,
  context: RequestContext,
  key: RequestKey,
  { reason, message, attempts }: Failure,
): Promise<Held | Refused> {
  const { route, client, request } = context;
  const about = { route: route.name, client, requestId: context.id, ref: context.ref, request };
  const entry = { id: newId(gateway.now()), key, ...about, reason, message, attempts };
  const unqueued = (code: string, why: string): Refused => ({
    kind: 'refused',
    status: 503,
    code,
    message: `${why} The request was not reviewed and not queued. ${message}`,
    final: isFinal(reason),
    cause: why,
  });
  try {
    const item = await retryWhileUnavailable(gateway.config.timeouts.store, () => gateway.holds.hold(entry));
    if (!item) return unqueued('queue_full', 'The manual queue is full.');
    return {
      kind: 'held',
      queueId: item.id,
      reason: item.reason,
      message: item.reason === reason ? message : item.message,
    };
  } catch (error) {
    if (!(error instanceof StoreUnavailable)) throw error;
    return unqueued('store_unavailable', error.message);
  }
}

export async function closeAfterOutage(
  { store, now }: Gateway,
  { id }: StoredItem,
  resolution: Resolution,
): Promise<void> {
  await transact(store, async (tx) => {
    const item = await tx.get(items, id);
    if (item?.status !== 'open' || isFinal(item.reason)) return;
    await closeItem(tx, item, { action: 'went_through', resolution }, now());
  }).catch((error: unknown) => {
    // The reply is good and confirmed. An item left open only gets a second look.
    if (!(error instanceof StoreUnavailable)) throw error;
  });
}
