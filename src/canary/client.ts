import { setTimeout as sleep } from 'node:timers/promises';
import type { LimitFunction } from 'p-limit';
import type { Upstream } from '../models/upstreams.ts';
import { paramsFor } from '../protocol/params.ts';
import { requestOf } from '../protocol/request.ts';
import type { Body, Protocol } from '../protocol/types.ts';
import type { Call, CallModel, Fault, Outcome } from '../upstream/types.ts';
import { spendOn } from '../usage/stats.ts';

export type CompletedOutcome = Exclude<Outcome, { kind: 'cancelled' }>;
type Format = Call['format'];

/** After this many questions in a row that the endpoint failed, the rest wait for the next run. */
const FAULTS_TO_STOP = 3;
/** With the default `retryAfter`, doubled each time, this outlasts a limit that is counted by the minute. */
const RATE_LIMIT_WAITS = 5;
const LONGEST_WAIT_MS = 120_000;
/** Each of these takes minutes to establish, so one is enough to stop. */
const SLOW_TO_FIND: ReadonlySet<Fault['code']> = new Set(['rate_limited', 'timeout']);
const HOPELESS: ReadonlySet<Fault['code']> = new Set([
  'bad_key',
  'no_credit',
  'bad_endpoint',
  'too_long',
  'rejected',
  'reply_too_large',
]);

/** Puts the canary's questions to one model, one at a time and politely, for the length of one run and its probes. */
export class CanaryClient {
  /** What is left unanswered is not to be asked again before this time. */
  notBefore = 0;
  readonly spent = { calls: 0, inputTokens: 0, outputTokens: 0, cost: 0 };
  private toldToRest = false;
  private faultsInARow = 0;
  private stoppedBy: Fault | undefined;
  private takesTemperature = true;

  constructor(
    private readonly deps: {
      upstream: Upstream;
      lane: LimitFunction;
      callModel: CallModel;
      retryAfter: number;
      signal: AbortSignal;
      now(): number;
    },
  ) {}

  /** Rejects with the signal's reason when the run is stopped. */
  async ask(protocol: Protocol, body: Body, format?: Format): Promise<CompletedOutcome> {
    if (this.stoppedBy) return { kind: 'fault', fault: this.stoppedBy, latencyMs: 0 };
    const outcome = await this.callWithRetry(protocol, body, format);
    const fault = outcome.kind === 'fault' && !outcome.fault.requestCaused ? outcome.fault : undefined;
    this.faultsInARow = fault ? this.faultsInARow + 1 : 0;
    if (this.faultsInARow >= FAULTS_TO_STOP || this.toldToRest || (fault && SLOW_TO_FIND.has(fault.code)))
      this.stoppedBy = fault;
    // A silent model holds up the provider's other models, so it rests for as long as its two tries took.
    if (fault?.code === 'timeout') this.notBefore = Math.max(this.notBefore, this.deps.now() + 2 * outcome.latencyMs);
    return outcome;
  }

  /** Lets one more question through after a stop, since what stopped it may have been that fixture alone. */
  giveAnotherChance(): void {
    if (!this.stoppedBy || this.toldToRest) return;
    this.stoppedBy = undefined;
    this.faultsInARow = FAULTS_TO_STOP - 1;
  }

  private async callWithRetry(protocol: Protocol, body: Body, format: Format): Promise<CompletedOutcome> {
    const { retryAfter, signal, now } = this.deps;
    let waits = 0;
    let retried = false;
    for (;;) {
      const outcome = await this.callAtTemperatureZero(protocol, body, format);
      if (outcome.kind !== 'fault' || HOPELESS.has(outcome.fault.code)) return outcome;
      const { code, retryAfterMs = 0 } = outcome.fault;
      if (retryAfterMs > LONGEST_WAIT_MS) {
        this.notBefore = now() + retryAfterMs;
        this.toldToRest = true;
        return outcome;
      }
      if (code === 'rate_limited' ? waits >= RATE_LIMIT_WAITS : retried) return outcome;
      const wait =
        code === 'rate_limited' ? retryAfterMs || retryAfter * 2 ** waits : Math.max(retryAfterMs, retryAfter);
      if (code === 'rate_limited') waits++;
      else retried = true;
      await sleep(wait, undefined, { signal });
    }
  }

  /**
   * A request's own temperature is never dropped, since live requests that have it would fail. One with none is asked at 0,
   * unless the model rejects that. The model's `params` have the last word either way.
   */
  private async callAtTemperatureZero(protocol: Protocol, body: Body, format: Format): Promise<CompletedOutcome> {
    if (typeof body.temperature === 'number') return this.call(protocol, body, format);
    const unset = { ...body, temperature: undefined };
    if (!this.takesTemperature) return this.call(protocol, unset, format);
    const outcome = await this.call(protocol, { ...body, temperature: 0 }, format);
    if (
      outcome.kind !== 'fault' ||
      outcome.fault.code !== 'rejected' ||
      'temperature' in paramsFor(this.deps.upstream.model, protocol.name)
    )
      return outcome;
    const again = await this.call(protocol, unset, format);
    this.takesTemperature = again.kind === 'fault' && outcome.fault.param !== 'temperature';
    return again;
  }

  private count(outcome: CompletedOutcome): void {
    const { inputTokens, outputTokens, cost } = spendOn(this.deps.upstream.model, outcome);
    this.spent.calls++;
    this.spent.inputTokens += inputTokens;
    this.spent.outputTokens += outputTokens;
    this.spent.cost += cost;
  }

  private call(protocol: Protocol, body: Body, format: Format): Promise<CompletedOutcome> {
    const { upstream, lane, callModel, signal, now } = this.deps;
    return lane(async () => {
      const wait = (): number => upstream.rateLimiter.nextAt(now()) - now();
      while (wait() > 0) await sleep(wait(), undefined, { signal });
      signal.throwIfAborted();
      upstream.rateLimiter.take(now());
      const outcome = await callModel({ model: upstream.model, request: requestOf(protocol, body), format, signal });
      if (outcome.kind === 'cancelled') throw signal.reason;
      this.count(outcome);
      return outcome;
    });
  }
}
