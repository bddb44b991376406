import type { Contract, Pass } from '../contract/types.ts';
import { timeOf } from '../json/shapes.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Completion } from '../protocol/types.ts';
import type { Resolution } from '../queue/item.ts';
import { judgeOutcome } from '../upstream/verdict.ts';
import type { UpstreamAnswer } from './failover.ts';
import type { Decision } from './policy.ts';
import type { Gateway, RequestContext } from './types.ts';

/** A reply that has passed its contract. */
export interface Validated {
  upstream: Upstream;
  /** Its choices are the validated ones. */
  completion: Completion;
  pass: Pass;
}

export function validated(upstream: Upstream, completion: Completion, pass: Pass): Validated {
  return { upstream, completion: { ...completion, choices: pass.choices }, pass };
}

export function validate(
  { events }: Pick<Gateway, 'events'>,
  context: RequestContext,
  contract: Contract,
  { upstream, outcome, continues, called }: UpstreamAnswer,
): Decision<Validated> {
  const verdict = judgeOutcome(contract, upstream.model, context.request, outcome, called);
  events.emit('judged', { context, upstream, verdict, outcome, continues });
  // The first model may have said "critical" where a second would say "low", so another is asked only by choice.
  if (verdict.kind !== 'pass') return { kind: 'reject', verdict, moreCalls: context.route.secondOpinion ? 1 : 0 };
  if (outcome.kind !== 'reply') throw new Error('Only a reply can pass a contract.');
  return { kind: 'accept', reply: validated(upstream, outcome.completion, verdict) };
}

export function resolutionOf({ upstream, pass }: Validated, now: number): Resolution {
  return {
    answer: pass.answers[0]?.value ?? null,
    choices: pass.choices,
    source: { model: upstream.model.name, endpoint: upstream.endpoint, at: timeOf(now) },
  };
}
