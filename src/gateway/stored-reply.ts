import type { Choice, Contract } from '../contract/types.ts';
import { judgeContext } from '../protocol/declared.ts';
import type { Completion, Protocol } from '../protocol/types.ts';
import { awaitsRecheck, releasable } from '../queue/answer.ts';
import type { StoredItem } from '../queue/item.ts';
import type { Delivered, Gateway, RequestContext } from './types.ts';

/** A completion that no provider was just asked for. The choices repeat until there are `n`. */
export function ownCompletion(
  { idPrefix }: Protocol,
  id: string,
  model: string,
  choices: readonly Choice[],
  n: number,
  now: number,
): Completion {
  const repeated = Array.from({ length: n }, (_, index) => choices[index % choices.length] as Choice);
  const created = Math.floor(now / 1000);
  return { id: idPrefix + id, created, model, fingerprint: undefined, choices: repeated, usage: undefined };
}

/** A resolved item's answer as a completion. It is judged again, since the contract may have changed since. */
export async function storedReply(
  gateway: Gateway,
  context: RequestContext,
  contract: Contract,
  item: StoredItem,
  /** The answer was grounded in the held turn, and an agent's first turn holds none of that. */
  skipGrounding: boolean,
): Promise<Delivered | undefined> {
  const resolution = await releasable(gateway, item.id);
  if (await awaitsRecheck(gateway, resolution)) return undefined;
  const verdict = resolution && contract.judge(resolution.choices, { ...judgeContext(context.request), skipGrounding });
  if (verdict?.kind !== 'pass') return undefined;
  const model = resolution?.source?.model ?? 'manual';
  const upstream = resolution?.source && gateway.registry.upstreams.get(model);
  const { protocol, n } = context.request;
  const completion = ownCompletion(protocol, item.id, model, verdict.choices, n, gateway.now());
  return { kind: 'delivered', model, upstream, completion, pass: verdict, queueId: item.id };
}
