import type { Answered, Fault } from '../upstream/types.ts';
import type { Failover, UpstreamAnswer } from './failover.ts';
import { explainFailure } from './failure.ts';
import type { Decision, Policy, Sink } from './policy.ts';
import type { Delivered, Gateway, Refused, RequestContext, Result } from './types.ts';

const FAULT_STATUS: Partial<Record<Fault['code'], number>> = { rate_limited: 429, timeout: 504 };

/** For `contract: none`: streams flow live, halts still hold, and failures are ordinary errors. */
export class PassthroughPolicy implements Policy<Delivered, Result> {
  readonly reading = { unjudged: true };
  readonly sink: Sink | undefined;
  /** The provider's filter or parser refused, which is passed on as its error. */
  private refusal: Exclude<Answered, { kind: 'reply' }> | undefined;

  constructor(
    private readonly gateway: Pick<Gateway, 'now'>,
    private readonly context: RequestContext,
    sink: Sink,
  ) {
    this.sink = context.request.stream ? sink : undefined;
  }

  decide({ upstream, outcome }: UpstreamAnswer): Decision<Delivered> {
    if (outcome.kind !== 'reply') {
      this.refusal = outcome;
      return { kind: 'reject', verdict: { kind: 'refusal', violations: [] }, moreCalls: 0 };
    }
    const { completion, raw } = outcome;
    const model = upstream.model.name;
    return { kind: 'accept', reply: { kind: 'delivered', model, upstream, completion, raw, pass: undefined } };
  }

  deliver(reply: Delivered, { streaming }: Failover): Delivered {
    return streaming ? { ...reply, streamed: true } : reply;
  }

  /** The client's error has the provider's `code` and `param`, while logs and metrics keep the gateway's own code. */
  fail(failover: Failover): Refused {
    const { refusal } = this;
    if (refusal) {
      const code = refusal.kind === 'filtered' ? 'content_filter' : 'bad_output';
      return { kind: 'refused', status: 400, code, message: refusal.detail, details: { ...refusal.errorFields } };
    }
    if (failover.streaming && failover.attempts.at(-1)?.outcome === 'halted') {
      const message = `${failover.streaming.model.name} was halted while it was answering.`;
      return { kind: 'refused', status: 503, code: 'model_halted', message };
    }
    const { reason, message } = explainFailure(failover, this.context, this.gateway.now());
    // A prompt that was too long for one model does not explain why the others gave no answer.
    const last = failover.faults.findLast(({ requestCaused }) => reason === 'rejected' || !requestCaused);
    const details = { ...last?.errorFields };
    if (reason === 'rejected') {
      const code = last?.code === 'rejected' ? 'rejected' : 'context_length_exceeded';
      return { kind: 'refused', status: 400, code, message, details };
    }
    const status = last ? (FAULT_STATUS[last.code] ?? 502) : 503;
    return { kind: 'refused', status, code: reason, message, details, retryAfterMs: last?.retryAfterMs };
  }
}
