import type { Contract } from '../contract/types.ts';
import { isFinal, type StoredItem } from '../queue/item.ts';
import type { RequestKey } from '../queue/same.ts';
import { rideOut } from '../store/ride-out.ts';
import { Failover } from './failover.ts';
import { closeAfterOutage, hold } from './hold.ts';
import { LookUp } from './look-up.ts';
import { review } from './review.ts';
import { storedReply } from './stored-reply.ts';
import type { Gateway, Held, Live, Refused, Reply } from './types.ts';

/** What the queue has settled for this request, if anything: it stays held, or it has an answer. */
async function answerFromQueue(
  gateway: Gateway,
  live: Live,
  contract: Contract,
  key: RequestKey,
  item: StoredItem | undefined,
): Promise<Reply | Held | Refused | undefined> {
  if (item?.status === 'open' && isFinal(item.reason)) {
    return hold(gateway, live, key, { reason: item.reason, message: item.message, attempts: [] });
  }
  if (item?.status === 'resolved') {
    const stored = await rideOut(gateway.config.timeouts.store, () => storedReply(gateway, live, contract, item));
    if (stored) return stored;
  }
  const owed = gateway.holds.owed(key);
  return owed && hold(gateway, live, key, owed);
}

/** The life of a request on a route with a contract. It rejects with `StoreUnavailable` when nothing can be confirmed. */
export async function handle(
  gateway: Gateway,
  live: Live,
  contract: Contract,
  begun?: LookUp,
): Promise<Reply | Held | Refused> {
  const { observer } = gateway;
  const lookUp = begun?.isFor(live) ? begun : new LookUp(gateway, live.route, live.client, live.request.bytes);
  const { key } = lookUp;
  const { earlier, view } = await lookUp.answer();
  observer.arrived(live);

  const queued = await answerFromQueue(gateway, live, contract, key, earlier);
  if (queued) return queued;

  const result = await review(gateway, live, contract, new Failover(gateway, live, view), key);
  if (result.kind === 'failed') return hold(gateway, live, key, result);
  // An identical request may have been held meanwhile. Delivering this reply would be a retry until it parses.
  const queuedSince = await answerFromQueue(gateway, live, contract, key, result.item);
  if (queuedSince) return queuedSince;
  observer.delivered(live, result.member, result.completion, result.pass);
  if (result.item?.status === 'open') await closeAfterOutage(gateway, result.item, result);
  return { kind: 'reply', model: result.member.model.name, completion: result.completion };
}
