import { highest } from '../contract/severity.ts';
import type { Contract, Verdict } from '../contract/types.ts';
import { exclusionFor, pickByWeight } from '../models/eligibility.ts';
import type { RouteCandidate } from '../models/snapshot.ts';
import type { Upstream } from '../models/upstreams.ts';
import { isPortable } from '../protocol/conversation.ts';
import { askAnother, isReady } from './ask.ts';
import type { Comparison, Events } from './events.ts';
import type { Failover } from './failover.ts';
import type { Chosen } from './policy.ts';
import type { Gateway, RequestContext } from './types.ts';
import { type Validated, validated } from './validate.ts';

/** A second model is late after this many times its usual time, and this much more. */
const LATE = { times: 3, extraMs: 2000 };
/** Stands for the usual time of a model that this process has not called yet. */
const UNKNOWN_MS = 20_000;
const SMOOTHING = 0.2;

/** How long each model has lately taken to answer. */
export class Latencies {
  private readonly usual = new Map<string, number>();

  constructor(events: Events) {
    events.on('call', ({ model: { name }, purpose, outcome: { kind, latencyMs }, side }) => {
      if (side) return;
      const usual = this.usual.get(name) ?? latencyMs;
      // A cross-check that was late counts too, or a model that has slowed would never be waited for.
      if (kind === 'reply' || (purpose === 'check' && kind === 'cancelled' && latencyMs > usual))
        this.usual.set(name, usual + SMOOTHING * (latencyMs - usual));
    });
  }

  lateAfterMs({ model }: Upstream): number {
    return Math.ceil(LATE.times * (this.usual.get(model.name) ?? UNKNOWN_MS) + LATE.extraMs);
  }
}

function levelOf(verdict: Verdict | undefined): number | undefined {
  return verdict?.kind === 'pass' ? highest(verdict.answers)?.level : undefined;
}

/** How the other reply's severity stands to the model's own; `failed` if either has none. */
export function resultOf({ own, other }: Pick<Comparison, 'own' | 'other'>): 'higher' | 'same' | 'lower' | 'failed' {
  const difference = (levelOf(other.verdict) ?? Number.NaN) - (levelOf(own.verdict) ?? Number.NaN);
  if (Number.isNaN(difference)) return 'failed';
  if (difference === 0) return 'same';
  return difference > 0 ? 'higher' : 'lower';
}

export function needsCrossCheck({ drift }: Gateway, { route, request }: RequestContext, reply: Validated): boolean {
  if (route.crossCheck === 'off') return false;
  const top = (route.contract?.levels.length ?? 0) - 1;
  const below = route.crossCheck === 'always' ? top : drift.checkBelow(route, reply.upstream);
  return below > 0 && (levelOf(reply.pass) ?? below) < below && isPortable(request);
}

/** Another endpoint that can answer at once, and has not failed this request. */
function pickSecond(
  gateway: Gateway,
  context: RequestContext,
  failover: Failover,
  first: Upstream,
): Upstream | undefined {
  const now = gateway.now();
  const usable = (candidate: RouteCandidate): boolean =>
    candidate.upstream.endpoint !== first.endpoint &&
    !exclusionFor(candidate, false, context.request) &&
    isReady(candidate.upstream, now) &&
    !failover.attempts.some(({ model }) => model === candidate.upstream.model.name);
  const { primary, fallback } = failover.snapshot.poolsOf(context.route);
  const roll = gateway.random();
  return (pickByWeight(primary.filter(usable), roll) ?? pickByWeight(fallback.filter(usable), roll))?.upstream;
}

/** Asks a second model the same request. The first reply stands unless the second is valid, in time and more severe. */
export async function crossCheck(
  gateway: Gateway,
  context: RequestContext,
  contract: Contract,
  failover: Failover,
  first: Chosen<Validated>,
): Promise<Chosen<Validated>> {
  const own = { upstream: first.reply.upstream, verdict: first.reply.pass };
  const upstream = pickSecond(gateway, context, failover, own.upstream);
  if (!upstream || context.signal.aborted) return first;
  const timeoutMs = Math.max(0, Math.ceil(failover.deadline - gateway.now()));
  // Being late for a cross-check is no fault of the model's, so the call is cancelled rather than timed out.
  const late = AbortSignal.timeout(Math.min(timeoutMs, gateway.latencies.lateAfterMs(upstream)));
  const signal = AbortSignal.any([context.signal, late]);
  const { outcome, verdict } = await askAnother(gateway, context, contract, upstream, { purpose: 'check', signal });
  const comparison = { kind: 'cross_check', context, own, other: { upstream, verdict } } as const;
  gateway.events.emit('compared', comparison);
  if (resultOf(comparison) !== 'higher' || outcome.kind !== 'reply' || verdict?.kind !== 'pass') return first;
  const second = { answer: { upstream, outcome }, reply: validated(upstream, outcome.completion, verdict) };
  return (await failover.mayRelease(upstream)) ? second : first;
}
