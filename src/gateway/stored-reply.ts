import type { Choice, Contract } from '../contract/types.ts';
import { latestHalts } from '../models/halts.ts';
import type { Resolution, StoredItem } from '../queue/item.ts';
import { resolutions } from '../queue/tables.ts';
import type { Completion } from '../upstream/types.ts';
import type { Gateway, Reply, RequestContext } from './types.ts';

/** A completion that no provider was just asked for. The choices repeat until there are `n`. */
export function ownCompletion(
  id: string,
  model: string,
  choices: readonly Choice[],
  n: number,
  now: number,
): Completion {
  const repeated = Array.from({ length: n }, (_, index) => choices[index % choices.length] as Choice);
  return {
    id: `chatcmpl-${id}`,
    created: Math.floor(now / 1000),
    model,
    fingerprint: undefined,
    choices: repeated,
    usage: undefined,
  };
}

/** An item's answer, unless the model that wrote it has been halted since. A promotion does not bring that answer back. */
export async function releasable({ store, registry }: Gateway, id: string): Promise<Resolution | undefined> {
  const resolution = await resolutions.get(store, id);
  const source = resolution?.source;
  if (!source) return resolution;
  const twins = [...registry.upstreams.values()].filter(({ endpoint }) => endpoint === source.endpoint);
  const since = await latestHalts.getMany(store, [source.model, ...twins.map(({ model }) => model.name)]);
  const doubted = since.some((halt) => halt && halt.at >= source.at) || (await registry.snapshot()).isHalted(source);
  return doubted ? undefined : resolution;
}

/** A resolved item's answer as a completion. It is judged again, since the contract may have changed since. */
export async function storedReply(
  gateway: Gateway,
  context: RequestContext,
  contract: Contract,
  item: StoredItem,
): Promise<Reply | undefined> {
  const resolution = await releasable(gateway, item.id);
  const verdict = resolution && contract.judge(resolution.choices, { requestText: () => context.request.text() });
  if (verdict?.kind !== 'pass') return undefined;
  const model = resolution?.source?.model ?? 'manual';
  const upstream = resolution?.source && gateway.registry.upstreams.get(model);
  if (upstream) gateway.observer.delivered(context, upstream, undefined, verdict);
  return {
    kind: 'reply',
    model,
    queueId: item.id,
    completion: ownCompletion(item.id, model, verdict.choices, context.request.n, gateway.now()),
  };
}
