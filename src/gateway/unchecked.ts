import type { Contract } from '../contract/types.ts';
import { judgeOutcome } from '../upstream/verdict.ts';
import type { UpstreamAnswer } from './failover.ts';
import { PassthroughPolicy } from './passthrough.ts';
import type { Decision, Sink } from './policy.ts';
import type { Delivered, Gateway, RequestContext } from './types.ts';

/**
 * For a request that declares no payload, where the contract comes from the request. It passes as under `contract: none`,
 * and is counted as unchecked or as a step.
 */
export class UncheckedPolicy extends PassthroughPolicy {
  private readonly judge: (answer: UpstreamAnswer) => Delivered['pass'];

  constructor(gateway: Pick<Gateway, 'now' | 'events'>, context: RequestContext, sink: Sink, contract: Contract) {
    super(gateway, context, sink);
    this.judge = ({ upstream, outcome }) => {
      const verdict = judgeOutcome(contract, upstream.model, context.request, outcome);
      gateway.events.emit('judged', { context, upstream, verdict, outcome });
      return verdict.kind === 'pass' ? verdict : undefined;
    };
  }

  override decide(answer: UpstreamAnswer): Decision<Delivered> {
    const decision = super.decide(answer);
    return decision.kind === 'accept'
      ? { ...decision, reply: { ...decision.reply, pass: this.judge(answer) } }
      : decision;
  }
}
