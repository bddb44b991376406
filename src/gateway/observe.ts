import type { Binding, Pass } from '../contract/types.ts';
import type { HoldReason } from '../queue/item.ts';
import type { Call } from '../upstream/types.ts';
import { judgeOutcome } from '../upstream/verdict.ts';
import type { Failover, UpstreamAnswer } from './failover.ts';
import { explainFailure } from './failure.ts';
import { PassthroughPolicy } from './passthrough.ts';
import type { Decision, Policy, Sink } from './policy.ts';
import { ownCompletion } from './stored-reply.ts';
import type { Delivered, Gateway, Refused, RequestContext, Result } from './types.ts';
import { validate } from './validate.ts';

/** What enforcing would have done with a request that was only observed. */
export type Observation =
  | { kind: 'delivered' }
  | { kind: 'held'; reason: HoldReason }
  /** It would have taken the reply for a fault and asked again, so its end is unknown. */
  | { kind: 'retried' }
  | { kind: 'refused' };

/** For `mode: observe`: the client gets what the provider sent, and the result says what enforcing would have done. */
export class ObservePolicy implements Policy<Delivered | Refused, Result> {
  readonly reading: Pick<Call, 'format' | 'unjudged' | 'verbatim' | 'needsUsage'>;
  readonly sink: Sink | undefined;
  /** It words the failures of which a provider said nothing. */
  private readonly passthrough: PassthroughPolicy;

  constructor(
    private readonly gateway: Pick<Gateway, 'events' | 'now'>,
    private readonly context: RequestContext,
    sink: Sink,
    private readonly binding: Binding,
  ) {
    const reading = binding.kind === 'enforced' ? { format: binding.contract.format } : { unjudged: true };
    // Asking for the usage would add an event that the client does not expect.
    this.reading = { ...reading, verbatim: true, needsUsage: false };
    this.passthrough = new PassthroughPolicy(gateway, context, sink);
    this.sink = this.passthrough.sink;
  }

  decide(answer: UpstreamAnswer): Decision<Delivered | Refused> {
    const { upstream, outcome } = answer;
    const { verbatim } = outcome;
    const { pass, observed } = this.judge(answer);
    if (outcome.kind !== 'reply' && (!verbatim || verbatim.status >= 400)) {
      const code = outcome.kind === 'filtered' ? 'content_filter' : 'bad_output';
      return {
        kind: 'accept',
        reply: { kind: 'refused', status: 400, code, message: outcome.detail, verbatim, observed },
      };
    }
    const { id, request } = this.context;
    const model = upstream.model.name;
    const completion =
      outcome.kind === 'reply'
        ? outcome.completion
        : ownCompletion(request.protocol, id, upstream.model.id, [], 0, this.gateway.now());
    return { kind: 'accept', reply: { kind: 'delivered', model, upstream, completion, pass, verbatim, observed } };
  }

  deliver(reply: Delivered | Refused): Result {
    return reply;
  }

  fail(failover: Failover): Refused {
    const { attempts, faults, streaming } = failover;
    const last = attempts.at(-1)?.outcome === 'fault' ? faults.at(-1) : undefined;
    const { reason } = explainFailure(failover, this.context, this.gateway.now());
    const held: Observation = streaming && reason !== 'client_gone' ? { kind: 'retried' } : { kind: 'held', reason };
    const observed: Observation = this.binding.kind === 'enforced' && !this.wouldRefuse ? held : { kind: 'refused' };
    return { ...this.passthrough.fail(failover), verbatim: last?.verbatim, observed };
  }

  /** A route that enforces has no background mode, and refuses such a request before it asks a model. */
  private get wouldRefuse(): boolean {
    return this.binding.kind === 'enforced' && this.context.request.background === true;
  }

  private judge(answer: UpstreamAnswer): { pass?: Pass | undefined; observed: Observation } {
    const { gateway, context, binding } = this;
    const { upstream, outcome } = answer;
    if (binding.kind === 'unusable' || this.wouldRefuse) return { observed: { kind: 'refused' } };
    if (outcome.verbatim?.fault) return { observed: { kind: 'retried' } };
    if (binding.kind === 'unchecked') {
      const verdict = judgeOutcome(binding.contract, upstream.model, context.request, outcome);
      if (verdict.kind !== 'pass') return { observed: { kind: outcome.kind === 'reply' ? 'delivered' : 'refused' } };
    }
    const decision = validate(gateway, context, binding.contract, answer);
    return decision.kind === 'accept'
      ? { pass: decision.reply.pass, observed: { kind: 'delivered' } }
      : { observed: { kind: 'held', reason: decision.verdict.kind } };
  }
}
