import { declaredBy } from '../protocol/declared.ts';
import { retryWhileUnavailable } from '../store/retry.ts';
import { EnforcePolicy } from './enforce.ts';
import { Failover, loadSnapshot } from './failover.ts';
import { ObservePolicy } from './observe.ts';
import { PassthroughPolicy } from './passthrough.ts';
import type { Policy, Sink } from './policy.ts';
import type { Gateway, Refused, RequestContext, Result } from './types.ts';
import { UncheckedPolicy } from './unchecked.ts';

/** A request whose own schema could not be checked is refused before any model is asked. */
export function policyFor(gateway: Gateway, context: RequestContext, sink: Sink): Policy<unknown, Result> | Refused {
  const binding = context.route.contract?.bind(declaredBy(context.request));
  if (binding && context.route.mode === 'observe') return new ObservePolicy(gateway, context, sink, binding);
  switch (binding?.kind) {
    case undefined:
      return new PassthroughPolicy(gateway, context, sink);
    case 'enforced':
      return new EnforcePolicy(gateway, context, binding.contract);
    case 'unchecked':
      return new UncheckedPolicy(gateway, context, sink, binding.contract);
    case 'unusable':
      return { kind: 'refused', status: 400, code: binding.code, message: binding.message };
  }
}

/**
 * The life of a request, and the only way that a model's reply leaves the gateway.
 * It rejects with `StoreUnavailable` when nothing can be confirmed.
 */
export async function handle<Accepted, End>(
  gateway: Gateway,
  context: RequestContext,
  policy: Policy<Accepted, End>,
): Promise<End> {
  const [earlier, snapshot, conversation] = await Promise.all([
    policy.findItem?.(),
    loadSnapshot(gateway),
    retryWhileUnavailable(gateway.config.timeouts.store, () => gateway.affinity.load(context)),
  ]);
  const settled = await policy.answerFromQueue?.(earlier);
  if (settled) return settled;

  const failover = new Failover(gateway, context, snapshot, policy, conversation);
  for (let first = await failover.next(); first; first = await failover.next()) {
    const decision = policy.decide(first);
    if (decision.kind === 'reject') {
      failover.setAside(first, decision.verdict.kind, decision.verdict.violations);
      failover.limitTo(decision.moreCalls);
      continue;
    }
    const accepted = { answer: first, reply: decision.reply };
    const { answer, reply } = (await policy.crossCheck?.(accepted, failover)) ?? accepted;
    context.providerRequestId = answer.outcome.providerRequestId;
    await failover.pin(answer);
    const [item, mayRelease] = await Promise.all([policy.findItem?.(), failover.mayRelease(answer.upstream)]);
    if (!mayRelease) failover.setAside(answer, 'halted');
    else if (context.signal.aborted && !failover.streaming) failover.setAside(answer, 'undelivered');
    // An identical request may have been held meanwhile. Delivering this reply would be a retry until it parses.
    else return (await policy.answerFromQueue?.(item)) ?? policy.deliver(reply, failover, item);
  }
  return policy.fail(failover);
}
