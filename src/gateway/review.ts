import type { Contract } from '../contract/types.ts';
import { timeOf } from '../json/shapes.ts';
import { judgeOutcome } from '../provider/judge.ts';
import type { Completion } from '../provider/types.ts';
import type { Failure } from '../queue/holds.ts';
import type { Resolution, StoredItem } from '../queue/item.ts';
import type { RequestKey } from '../queue/same.ts';
import type { Member } from '../registry/roster.ts';
import { rideOut } from '../store/ride-out.ts';
import type { Failover } from './failover.ts';
import { failureOf } from './failure.ts';
import type { Gateway, Live, Pass } from './types.ts';

export interface Released {
  kind: 'released';
  member: Member;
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
  live: Live,
  contract: Contract,
  failover: Failover,
  key?: RequestKey,
): Promise<Released | ({ kind: 'failed' } & Failure)> {
  for (let answer = await failover.next(); answer; answer = await failover.next()) {
    const { member, outcome } = answer;
    const verdict = judgeOutcome(contract, member.model, live.request, outcome);
    if (verdict.kind !== 'pass') {
      failover.setAside(answer, verdict.kind, verdict.violations);
      gateway.observer.violated(live, member);
      // The first model may have said "critical" where a second would say "low", so another is asked only by choice.
      failover.limitTo(live.route.secondOpinion ? 1 : 0);
      continue;
    }
    const [item, mayRelease] = await Promise.all([
      key && rideOut(gateway.config.timeouts.store, () => gateway.holds.find(key)),
      failover.mayRelease(member),
    ]);
    if (!mayRelease) failover.setAside(answer, 'halted');
    else if (live.cancellation.cancelled) failover.setAside(answer, 'undelivered');
    else if (outcome.kind === 'reply') {
      const completion = { ...outcome.completion, choices: verdict.choices };
      return { kind: 'released', member, completion, pass: verdict, at: gateway.now(), item };
    }
  }
  return { kind: 'failed', ...failureOf(failover, live, gateway.now()) };
}

export function resolutionOf({ member, pass, at }: Released): Resolution {
  return {
    answer: pass.answers[0]?.value,
    choices: pass.choices,
    source: { model: member.model.name, endpoint: member.endpoint, at: timeOf(at) },
  };
}
