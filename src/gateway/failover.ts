import { timeOf } from '../json/shapes.ts';
import type { Snapshot } from '../models/snapshot.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Attempt } from '../queue/item.ts';
import { pause } from '../upstream/pause.ts';
import type { Call, Fault } from '../upstream/types.ts';
import { type Answered, rawReply } from '../upstream/verdict.ts';
import { loadSnapshotOrWait } from './current-view.ts';
import { NO_RETRY, type Retry, retryAfter } from './retry.ts';
import { nextStep } from './select.ts';
import type { Gateway, RequestContext } from './types.ts';

export interface UpstreamAnswer {
  upstream: Upstream;
  outcome: Answered;
}

/** One request's way through a route's models. It deals with faults, and hands each answer back to be judged. */
export class Failover {
  snapshot: Snapshot;
  readonly attempts: Attempt[] = [];
  readonly faults: Fault[] = [];
  private retries: Map<Upstream, Retry> | undefined;
  private delayedSince: number | undefined;
  private callsLeft = Number.POSITIVE_INFINITY;
  private readonly startedAt: number;
  private readonly gateway: Gateway;
  private readonly context: RequestContext;

  constructor(gateway: Gateway, context: RequestContext, snapshot: Snapshot) {
    this.gateway = gateway;
    this.context = context;
    this.snapshot = snapshot;
    this.startedAt = gateway.now();
  }

  /** The next answer; undefined when no model is left to give one, the time is up or the client has gone. */
  async next(relayFor?: (upstream: Upstream) => Call['relay']): Promise<UpstreamAnswer | undefined> {
    const { config, callModel, now: clock, random } = this.gateway;
    const { route, request, cancellation, traceparent } = this.context;
    const deadline = this.startedAt + config.timeouts.total;
    const patientUntil = this.startedAt + config.timeouts.firstRun;
    while (this.callsLeft > 0 && !cancellation.cancelled) {
      const now = clock();
      const step = nextStep(this.snapshot.poolsOf(route), {
        now,
        deadline,
        patientUntil,
        prompt: request,
        delayedSince: this.delayedSince ?? now,
        outageMs: config.timeouts.outage,
        retries: this.retries,
        roll: random(),
      });
      if (step.kind === 'give_up') break;
      if (step.kind === 'wait') {
        this.delayedSince ??= now;
        await pause(step.ms, cancellation);
      } else {
        const { upstream } = step;
        this.callsLeft--;
        upstream.rateLimiter.take(now);
        upstream.circuit.calling(now);
        const outcome = await callModel({
          model: upstream.model,
          request,
          timeoutMs: deadline - now,
          cancellation,
          traceparent,
          unjudged: !route.contract,
          format: route.contract?.format,
          relay: relayFor?.(upstream),
        });
        if (outcome.kind === 'cancelled') break;
        if (outcome.kind !== 'fault') {
          upstream.circuit.answered();
          return { upstream, outcome };
        }
        this.faulted(upstream, outcome.fault, outcome.latencyMs);
      }
      this.snapshot = await loadSnapshotOrWait(this.gateway);
    }
    return undefined;
  }

  /** The release check: whether the model is not halted, by a store read issued after its reply arrived. */
  async mayRelease(upstream: Upstream): Promise<boolean> {
    this.snapshot = await loadSnapshotOrWait(this.gateway);
    return !this.snapshot.of(upstream.model).standing.halted;
  }

  /** Keeps an answer that is not delivered, and asks that model no more. */
  setAside(
    { upstream, outcome }: UpstreamAnswer,
    why: Attempt['outcome'],
    violations: Attempt['violations'] = [],
  ): void {
    this.note(upstream, NO_RETRY, { outcome: why, latencyMs: outcome.latencyMs, reply: rawReply(outcome), violations });
  }

  /** Makes at most this many more calls. */
  limitTo(calls: number): void {
    this.callsLeft = Math.min(this.callsLeft, calls);
  }

  private faulted(upstream: Upstream, fault: Fault, latencyMs: number): void {
    const { code, summary, detail } = fault;
    const now = this.gateway.now();
    upstream.circuit.faulted(fault, now, latencyMs);
    this.delayedSince ??= now;
    this.faults.push(fault);
    this.note(upstream, retryAfter(fault, this.retries?.get(upstream), now, this.gateway.random()), {
      outcome: 'fault',
      latencyMs,
      violations: [],
      fault: { code, summary, detail },
    });
  }

  private note(upstream: Upstream, retry: Retry, attempt: Omit<Attempt, 'model' | 'at'>): void {
    this.retries ??= new Map();
    this.retries.set(upstream, retry);
    this.attempts.push({ model: upstream.model.name, at: timeOf(this.gateway.now()), ...attempt });
  }
}
