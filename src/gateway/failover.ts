import { setTimeout as sleep } from 'node:timers/promises';
import { timeOf } from '../json/shapes.ts';
import type { Pools, Snapshot } from '../models/snapshot.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Attempt } from '../queue/item.ts';
import { retryWhileUnavailable } from '../store/retry.ts';
import type { Answered, Fault, Outcome } from '../upstream/types.ts';
import { rawReply } from '../upstream/verdict.ts';
import type { Conversation } from './affinity.ts';
import { ask } from './ask.ts';
import { poolsFor } from './conversation-pools.ts';
import type { Policy, Sink } from './policy.ts';
import { NO_RETRY, type Retry, retryAfter } from './retry.ts';
import { awaitRecheck, nextStep } from './select.ts';
import type { Gateway, RequestContext } from './types.ts';

export interface UpstreamAnswer {
  upstream: Upstream;
  outcome: Answered;
  /** It is a later turn of a conversation that is kept on its model. */
  continues?: boolean | undefined;
  called?: Conversation['called'];
}

type CallOptions = Pick<Policy<unknown, unknown>, 'reading' | 'sink'>;

/** The models' standing, through a blip of the store. */
export function loadSnapshot({ config, registry }: Pick<Gateway, 'config' | 'registry'>): Promise<Snapshot> {
  return retryWhileUnavailable(config.timeouts.store, () => registry.snapshot());
}

/** One request's way through a route's models. It deals with faults, and hands each answer back to be judged. */
export class Failover {
  /** The models that the request could last go to. */
  pools: Pools;
  /** The model whose live stream the client has begun to get. */
  streaming: Upstream | undefined;
  readonly attempts: Attempt[] = [];
  readonly faults: Fault[] = [];
  private retries: Map<Upstream, Retry> | undefined;
  private delayedSince: number | undefined;
  private callsLeft = Number.POSITIVE_INFINITY;
  /** Why a live stream's release check could not be made. */
  private storeError: unknown;
  private readonly startedAt: number;

  constructor(
    private readonly gateway: Gateway,
    private readonly context: RequestContext,
    public snapshot: Snapshot,
    private readonly options: CallOptions,
    readonly conversation?: Conversation,
  ) {
    this.startedAt = gateway.now();
    this.pools = snapshot.poolsOf(context.route);
  }

  get deadline(): number {
    return this.startedAt + this.gateway.config.timeouts.total;
  }

  /** Whether a model has already given a reply that its policy rejected. */
  get isSecondOpinion(): boolean {
    return this.attempts.some(({ outcome }) => outcome === 'violation' || outcome === 'refusal');
  }

  /** The next answer; undefined when no model is left to give one, the time is up or the client has gone. */
  async next(): Promise<UpstreamAnswer | undefined> {
    const { config, now: clock, random } = this.gateway;
    const { request, signal } = this.context;
    const { deadline } = this;
    while (this.callsLeft > 0 && !signal.aborted) {
      const now = clock();
      const input = {
        now,
        deadline,
        patientUntil: this.startedAt + config.timeouts.firstRun,
        prompt: request,
        delayedSince: this.delayedSince ?? now,
        outageMs: config.timeouts.outage,
        retries: this.retries,
        roll: random(),
      };
      this.pools = poolsFor(this.snapshot, this.context, this.conversation, input);
      const step = nextStep(this.pools, input);
      if (step.kind === 'give_up') break;
      const decision = step.kind !== 'wait' && this.gateway.drift.decisionOn(step.upstream);
      if (decision) await decision;
      else if (step.kind === 'wait') {
        this.delayedSince ??= now;
        await sleep(step.ms, undefined, { signal }).catch(() => undefined);
      } else {
        const { upstream } = step;
        const outcome = await this.call(upstream, deadline - now);
        const { latencyMs, providerRequestId } = outcome;
        this.context.providerRequestId = providerRequestId;
        if (outcome.kind === 'fault') this.faulted(upstream, outcome);
        else if (outcome.kind !== 'cancelled')
          return { upstream, outcome, continues: this.conversation?.bound, called: this.conversation?.called };
        else if (this.storeError) throw this.storeError;
        else if (signal.aborted) break;
        else this.note(upstream, NO_RETRY, { outcome: 'halted', latencyMs, providerRequestId, violations: [] });
      }
      this.snapshot = await loadSnapshot(this.gateway);
    }
    return undefined;
  }

  /** Keeps the conversation with this answer's model. It comes before the release check, which must be the last wait. */
  async pin({ upstream, outcome }: UpstreamAnswer): Promise<void> {
    const { gateway, context, conversation } = this;
    if (conversation && outcome.kind === 'reply' && this.options.reading.side?.pins !== false)
      await gateway.affinity.record(context, conversation, upstream, outcome.completion);
  }

  /** The release check: whether the model may still serve this route, by a store read issued after its reply arrived. */
  async mayRelease(upstream: Upstream): Promise<boolean> {
    const decision = this.gateway.drift.decisionOn(upstream);
    if (decision) await decision;
    this.snapshot = await loadSnapshot(this.gateway);
    if (this.streaming && this.isRechecking(upstream)) await this.awaitVerdict(upstream);
    return !this.snapshot.blockOn(this.context.route, upstream);
  }

  /** Keeps an answer that is not delivered, and asks that model no more. */
  setAside(
    { upstream, outcome }: UpstreamAnswer,
    why: Attempt['outcome'],
    violations: Attempt['violations'] = [],
  ): void {
    const { latencyMs, providerRequestId } = outcome;
    this.note(upstream, NO_RETRY, { outcome: why, latencyMs, providerRequestId, reply: rawReply(outcome), violations });
  }

  /** Makes at most this many more calls. */
  limitTo(calls: number): void {
    this.callsLeft = Math.min(this.callsLeft, calls);
  }

  private isRechecking(upstream: Upstream): boolean {
    return this.snapshot.blockOn(this.context.route, upstream) === 'rechecking';
  }

  /** A live stream that has begun has no other model to go to, so it waits out a recheck. */
  private async awaitVerdict(upstream: Upstream): Promise<void> {
    const { config, now } = this.gateway;
    const { route, request, signal } = this.context;
    const input = { delayedSince: now(), outageMs: config.timeouts.outage, prompt: request };
    while (!signal.aborted) {
      const own = this.snapshot.poolsOf(route).all.filter((candidate) => candidate.upstream === upstream);
      const step = awaitRecheck(own, { ...input, now: now() });
      if (!step) return;
      await sleep(step.ms, undefined, { signal }).catch(() => undefined);
      this.snapshot = await loadSnapshot(this.gateway);
    }
  }

  private call(upstream: Upstream, timeoutMs: number): Promise<Outcome> {
    const { context, gateway } = this;
    const { reading, sink } = this.options;
    this.callsLeft--;
    const relay = sink && ((frames: string, id?: string) => this.relay(upstream, sink, frames, id));
    const purpose = this.isSecondOpinion ? 'check' : 'live';
    const needsUsage = gateway.config.auth.clients[context.client]?.budget !== undefined;
    const options = { purpose, timeoutMs, signal: context.signal, relay, needsUsage, ...reading } as const;
    // That a side endpoint is missing must not hold up the agent's own requests.
    if (reading.side) return ask(gateway, context, upstream, options);
    return gateway.rejections.guard(context, upstream, () => ask(gateway, context, upstream, options));
  }

  /** Each piece of a live stream has a release check of its own. Rejecting cancels the call. */
  private async relay(upstream: Upstream, sink: Sink, frames: string, providerRequestId?: string): Promise<void> {
    const mayRelease = await this.mayRelease(upstream).catch((error: unknown) => {
      this.storeError = error;
    });
    if (!mayRelease) throw new Error('The stream may not be released.');
    this.streaming = upstream;
    // Once the client has part of one model's answer, another cannot take over.
    this.limitTo(0);
    await sink(upstream.model.name, frames, providerRequestId);
  }

  private faulted(upstream: Upstream, { fault, latencyMs, providerRequestId }: Outcome & { kind: 'fault' }): void {
    const { code, summary, detail } = fault;
    const now = this.gateway.now();
    this.delayedSince ??= now;
    this.faults.push(fault);
    const retry = retryAfter(fault, this.retries?.get(upstream), now, this.gateway.random());
    this.note(upstream, retry, {
      outcome: 'fault',
      latencyMs,
      providerRequestId,
      violations: [],
      fault: { code, summary, detail },
    });
  }

  private note(upstream: Upstream, retry: Retry, attempt: Omit<Attempt, 'model' | 'at'>): void {
    this.retries ??= new Map();
    // A recheck may forgive the model, and a call that it kept back is then made again.
    if (attempt.outcome === 'halted' && !this.streaming && this.isRechecking(upstream)) this.callsLeft++;
    else this.retries.set(upstream, retry);
    this.attempts.push({ model: upstream.model.name, at: timeOf(this.gateway.now()), ...attempt });
  }
}
