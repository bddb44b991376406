import { timeOf } from '../json/shapes.ts';
import { type Answered, rawReply } from '../provider/judge.ts';
import { pause } from '../provider/pause.ts';
import type { Call, Fault } from '../provider/types.ts';
import type { Attempt } from '../queue/item.ts';
import type { Member } from '../registry/roster.ts';
import type { View } from '../registry/view.ts';
import { nextStep } from './choice.ts';
import { currentView } from './current-view.ts';
import { NO_RETRY, type Retry, retryAfter } from './retry.ts';
import type { Gateway, Live } from './types.ts';

export interface Answer {
  member: Member;
  outcome: Answered;
}

/** One request's way through a route's models. It deals with faults, and hands each answer back to be judged. */
export class Failover {
  view: View;
  readonly attempts: Attempt[] = [];
  readonly faults: Fault[] = [];
  private retries: Map<Member, Retry> | undefined;
  private delayedSince: number | undefined;
  private callsLeft = Number.POSITIVE_INFINITY;
  private readonly startedAt: number;
  private readonly gateway: Gateway;
  private readonly live: Live;

  constructor(gateway: Gateway, live: Live, view: View) {
    this.gateway = gateway;
    this.live = live;
    this.view = view;
    this.startedAt = gateway.now();
  }

  /** The next answer; undefined when no model is left to give one, the time is up or the client has gone. */
  async next(relayFor?: (member: Member) => Call['relay']): Promise<Answer | undefined> {
    const { config, callModel, now: clock, random } = this.gateway;
    const { route, request, cancellation, traceparent } = this.live;
    const deadline = this.startedAt + config.timeouts.total;
    const patientUntil = this.startedAt + config.timeouts.firstRun;
    while (this.callsLeft > 0 && !cancellation.cancelled) {
      const now = clock();
      const step = nextStep(this.view.poolsOf(route), {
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
        const { member } = step;
        this.callsLeft--;
        member.pace.take(now);
        member.circuit.calling(now);
        const outcome = await callModel({
          model: member.model,
          request,
          timeoutMs: deadline - now,
          cancellation,
          traceparent,
          unjudged: !route.contract,
          format: route.contract?.format,
          relay: relayFor?.(member),
        });
        if (outcome.kind === 'cancelled') break;
        if (outcome.kind !== 'fault') {
          member.circuit.answered();
          return { member, outcome };
        }
        this.faulted(member, outcome.fault, outcome.latencyMs);
      }
      this.view = await currentView(this.gateway);
    }
    return undefined;
  }

  /** The release check: whether the model is not halted, by a store read issued after its reply arrived. */
  async mayRelease(member: Member): Promise<boolean> {
    this.view = await currentView(this.gateway);
    return !this.view.of(member.model).standing.halted;
  }

  /** Keeps an answer that is not delivered, and asks that model no more. */
  setAside({ member, outcome }: Answer, why: Attempt['outcome'], violations: Attempt['violations'] = []): void {
    this.note(member, NO_RETRY, { outcome: why, latencyMs: outcome.latencyMs, reply: rawReply(outcome), violations });
  }

  /** Makes at most this many more calls. */
  limitTo(calls: number): void {
    this.callsLeft = Math.min(this.callsLeft, calls);
  }

  private faulted(member: Member, fault: Fault, latencyMs: number): void {
    const { code, summary, detail } = fault;
    const now = this.gateway.now();
    member.circuit.faulted(fault, now, latencyMs);
    this.delayedSince ??= now;
    this.faults.push(fault);
    this.note(member, retryAfter(fault, this.retries?.get(member), now, this.gateway.random()), {
      outcome: 'fault',
      latencyMs,
      violations: [],
      fault: { code, summary, detail },
    });
  }

  private note(member: Member, retry: Retry, attempt: Omit<Attempt, 'model' | 'at'>): void {
    this.retries ??= new Map();
    this.retries.set(member, retry);
    this.attempts.push({ model: member.model.name, at: timeOf(this.gateway.now()), ...attempt });
  }
}
