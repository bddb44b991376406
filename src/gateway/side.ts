import type { SideEndpoint } from '../protocol/side-endpoints.ts';
import type { Failover, UpstreamAnswer } from './failover.ts';
import { PassthroughPolicy } from './passthrough.ts';
import type { Decision, Policy } from './policy.ts';
import type { Delivered, Gateway, Refused, RequestContext, Result } from './types.ts';

/** For a side endpoint, on any route: a model that may take the request is asked, and nothing is judged or held. */
export class SidePolicy implements Policy<Delivered, Result> {
  readonly reading: { unjudged: true; side: SideEndpoint };
  private readonly passthrough: PassthroughPolicy;

  constructor(gateway: Gateway, context: RequestContext, side: SideEndpoint) {
    this.reading = { unjudged: true, side };
    this.passthrough = new PassthroughPolicy(gateway, context, () => Promise.resolve());
  }

  decide(answer: UpstreamAnswer): Decision<Delivered> {
    return this.passthrough.decide(answer);
  }

  deliver(reply: Delivered): Result {
    return reply;
  }

  /** Told that the endpoint is missing, a client manages without it. */
  fail(failover: Failover): Refused {
    const { faults } = failover;
    if (faults.length === 0 || !faults.every(({ pathOnly }) => pathOnly)) return this.passthrough.fail(failover);
    const message = `No provider of this route has ${this.reading.side.path}.`;
    return { kind: 'refused', status: 404, code: 'unsupported_endpoint', message, final: true };
  }
}
