import type { Contract } from '../contract/types.ts';
import { timeOf } from '../json/shapes.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { RequestKey } from '../queue/dedupe.ts';
import type { Failure } from '../queue/holds.ts';
import type { Resolution, StoredItem } from '../queue/item.ts';
import { retryWhileUnavailable } from '../store/retry.ts';
import type { Completion } from '../upstream/types.ts';
import { judgeOutcome } from '../upstream/verdict.ts';
import type { Failover } from './failover.ts';
import { explainFailure } from './failure.ts';
import type { Gateway, Pass, RequestContext } from './types.ts';

export interface Released {
  kind: 'released';
  upstream: Upstream;
  /** Its choices are the validated ones. */
  completion: Completion;
  pass: Pass;
  at: number;
  /** The queue's item for the same request, as of the release check. */
  item: StoredItem | undefined;
}

/**
 * Pick, call, judge, release. This is the only way that a model's reply leaves a route that has a contract.
 * Given `key`, the release check also looks the request up in the queue, in the same trip to the store.
 */
export async function review(
  gateway: Gateway,
  context: RequestContext,
  contract: Contract,
  failover: Failover,
  key?: RequestKey,
): Promise<Released | ({ kind: 'failed' } & Failure)> {
  for (let answer = await failover.next(); answer; answer = await failover.next()) {
    const { upstream, outcome } = answer;
    const verdict = judgeOutcome(contract, upstream.model, context.request, outcome);
    if (verdict.kind !== 'pass') {
      failover.setAside(answer, verdict.kind, verdict.violations);
      gateway.observer.violated(context, upstream);
      // The first model may have said "critical" where a second would say "low", so another is asked only by choice.
      failover.limitTo(context.route.secondOpinion ? 1 : 0);
      continue;
    }
    const [item, mayRelease] = await Promise.all([
      key && retryWhileUnavailable(gateway.config.timeouts.store, () => gateway.holds.find(key)),
      failover.mayRelease(upstream),
    ]);
    if (!mayRelease) failover.setAside(answer, 'halted');
    else if (context.cancellation.cancelled) failover.setAside(answer, 'undelivered');
    else if (outcome.kind === 'reply') {
      const completion = { ...outcome.completion, choices: verdict.choices };
      return { kind: 'released', upstream, completion, pass: verdict, at: gateway.now(), item };
    }
  }
  return { kind: 'failed', ...explainFailure(failover, context, gateway.now()) };
}

export function resolutionOf({ upstream, pass, at }: Released): Resolution {
  return {
    answer: pass.answers[0]?.value,
    choices: pass.choices,
    source: { model: upstream.model.name, endpoint: upstream.endpoint, at: timeOf(at) },
  };
}
