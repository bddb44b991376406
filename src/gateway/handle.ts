import type { Contract } from '../contract/types.ts';
import type { RequestKey } from '../queue/dedupe.ts';
import { isFinal, type StoredItem } from '../queue/item.ts';
import { retryWhileUnavailable } from '../store/retry.ts';
import { Failover } from './failover.ts';
import { closeAfterOutage, hold } from './hold.ts';
import { LookUp } from './look-up.ts';
import { storedReply } from './stored-reply.ts';
import type { Gateway, Held, Refused, Reply, RequestContext } from './types.ts';
import { review } from './validate.ts';

/** What the queue has settled for this request, if anything: it stays held, or it has an answer. */
async function answerFromQueue(
  gateway: Gateway,
  context: RequestContext,
  contract: Contract,
  key: RequestKey,
  item: StoredItem | undefined,
): Promise<Reply | Held | Refused | undefined> {
  if (item?.status === 'open' && isFinal(item.reason)) {
    return hold(gateway, context, key, { reason: item.reason, message: item.message, attempts: [] });
  }
  if (item?.status === 'resolved') {
    const stored = await retryWhileUnavailable(gateway.config.timeouts.store, () =>
      storedReply(gateway, context, contract, item),
    );
    if (stored) return stored;
  }
  const owed = gateway.holds.unpersistedFailure(key);
  return owed && hold(gateway, context, key, owed);
}

/** The life of a request on a route with a contract. It rejects with `StoreUnavailable` when nothing can be confirmed. */
export async function handle(
  gateway: Gateway,
  context: RequestContext,
  contract: Contract,
  begun?: LookUp,
): Promise<Reply | Held | Refused> {
  const { observer } = gateway;
  const lookUp = begun?.isFor(context)
    ? begun
    : new LookUp(gateway, context.route, context.client, context.request.bytes);
  const { key } = lookUp;
  const { earlier, snapshot } = await lookUp.answer();
  observer.arrived(context);

  const queued = await answerFromQueue(gateway, context, contract, key, earlier);
  if (queued) return queued;

  const result = await review(gateway, context, contract, new Failover(gateway, context, snapshot), key);
  if (result.kind === 'failed') return hold(gateway, context, key, result);
  // An identical request may have been held meanwhile. Delivering this reply would be a retry until it parses.
  const queuedSince = await answerFromQueue(gateway, context, contract, key, result.item);
  if (queuedSince) return queuedSince;
  observer.delivered(context, result.upstream, result.completion, result.pass);
  if (result.item?.status === 'open') await closeAfterOutage(gateway, result.item, result);
  return { kind: 'reply', model: result.upstream.model.name, completion: result.completion };
}
