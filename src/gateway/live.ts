import type { Contract } from '../contract/types.ts';
import { isFinal } from '../queue/item.ts';
import { rideOut } from '../store/ride-out.ts';
import { Failover } from './failover.ts';
import { closeAfterOutage, hold } from './hold.ts';
import { LookUp } from './look-up.ts';
import { review } from './review.ts';
import { storedReply } from './stored-reply.ts';
import type { Gateway, Held, Live, Refused, Reply } from './types.ts';

/** The life of a request on a route with a contract. It rejects with `StoreUnavailable` when nothing can be confirmed. */
export async function handle(
  gateway: Gateway,
  live: Live,
  contract: Contract,
  begun?: LookUp,
): Promise<Reply | Held | Refused> {
  const { config, holds, observer } = gateway;
  const lookUp = begun?.isFor(live) ? begun : new LookUp(gateway, live.route, live.client, live.request.bytes);
  const { key } = lookUp;
  const { earlier, view } = await lookUp.answer();
  observer.arrived(live);

  if (earlier?.status === 'open' && isFinal(earlier.reason)) {
    return hold(gateway, live, key, { reason: earlier.reason, message: earlier.message, attempts: [] });
  }
  if (earlier?.status === 'resolved') {
    const stored = await rideOut(config.timeouts.store, () => storedReply(gateway, live, contract, earlier));
    if (stored) return stored;
  }
  const owed = holds.owed(key);
  if (owed) return hold(gateway, live, key, owed);

  const result = await review(gateway, live, contract, new Failover(gateway, live, view));
  if (result.kind === 'failed') return hold(gateway, live, key, result);
  if (earlier?.status === 'open') await closeAfterOutage(gateway, earlier, result);
  return { kind: 'reply', model: result.member.model.name, completion: result.completion };
}
