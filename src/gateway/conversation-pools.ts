import type { Pools, RouteCandidate, Snapshot } from '../models/snapshot.ts';
import { isPortable } from '../protocol/conversation.ts';
import type { Conversation } from './affinity.ts';
import type { Pin } from './pins.ts';
import { isWorthKeeping, type SelectionInput } from './select.ts';
import type { RequestContext } from './types.ts';

const only = (...all: RouteCandidate[]): Pools => ({ primary: all, fallback: [], all });

/** A model that was renamed is found by its endpoint. */
function pinned({ all }: Pools, { model, endpoint }: Pin): RouteCandidate | undefined {
  return (
    all.find(({ upstream }) => upstream.model.name === model) ??
    all.find(({ upstream }) => upstream.endpoint === endpoint)
  );
}

/** The model that wrote a conversation's history, if it has since been halted or suspended. No other may go on from there. */
export function haltedAuthor(
  snapshot: Snapshot,
  { route }: RequestContext,
  conversation?: Conversation,
): string | undefined {
  const pin = conversation?.bound ? conversation.pin : undefined;
  if (!pin) return undefined;
  const own = pinned(snapshot.poolsOf(route), pin);
  return (own ? own.standing.halted || own.suspended : snapshot.isHalted(pin)) ? pin.model : undefined;
}

/** The models that a turn may go to: its own while that is usable or its history cannot move, and otherwise any of the route's. */
export function poolsFor(
  snapshot: Snapshot,
  context: RequestContext,
  conversation: Conversation | undefined,
  input: SelectionInput,
): Pools {
  const pools = snapshot.poolsOf(context.route);
  if (!conversation?.pin) return pools;
  if (haltedAuthor(snapshot, context, conversation)) return only();
  const own = pinned(pools, conversation.pin);
  if (!own) return pools;
  if (isWorthKeeping(own, input)) return only(own);
  // A model under recheck may yet be halted, so its conversations wait for the verdict.
  return conversation.bound && (own.rechecking || !isPortable(context.request)) ? only(own) : pools;
}
