import type { Contract, Verdict } from '../contract/types.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Call, Outcome } from '../upstream/types.ts';
import { judgeOutcome } from '../upstream/verdict.ts';
import type { Purpose } from '../usage/traffic.ts';
import type { Gateway, RequestContext } from './types.ts';

export interface AskOptions extends Omit<Call, 'model' | 'request' | 'traceparent'> {
  purpose: Exclude<Purpose, 'canary'>;
  /** A check that the client neither waits nor pays for. */
  unheard?: boolean;
}

/**
 * Sends a client's request to one model, once, and counts the call under its purpose. A shadow's call leaves the model's
 * circuit alone, so that it cannot take a model out of live traffic. So does a side endpoint's, which has limits of its own.
 */
export async function ask(
  { callModel, events, now }: Pick<Gateway, 'callModel' | 'events' | 'now'>,
  context: RequestContext,
  { model, rateLimiter, circuit }: Upstream,
  { purpose, unheard, ...call }: AskOptions,
): Promise<Outcome> {
  const health = purpose === 'shadow' || call.side ? undefined : circuit;
  const startedAt = now();
  rateLimiter.take(startedAt);
  health?.calling(startedAt);
  const outcome = await callModel({ model, request: context.request, traceparent: context.traceparent, ...call });
  if (outcome.kind === 'fault') health?.faulted(outcome.fault, now(), outcome.latencyMs);
  else if (outcome.kind !== 'cancelled') health?.answered();
  events.emit('call', { context, model, purpose, outcome, unheard, side: call.side !== undefined });
  return outcome;
}

/** Whether a call may start now without waiting for the provider's `rpm`, a Retry-After or an open circuit. */
export function isReady({ circuit, rateLimiter }: Upstream, now: number): boolean {
  return !circuit.isOpen(now) && Math.max(circuit.restUntil, rateLimiter.nextAt(now)) <= now;
}

export interface OtherAnswer {
  outcome: Outcome;
  /** Undefined after a fault or a cancellation. */
  verdict: Verdict | undefined;
}

/** Asks another model the same request, and judges its reply. No `judged` event follows: this is not the model's traffic. */
export async function askAnother(
  gateway: Pick<Gateway, 'callModel' | 'events' | 'now'>,
  context: RequestContext,
  contract: Contract,
  upstream: Upstream,
  options: Pick<AskOptions, 'purpose' | 'unheard' | 'signal' | 'timeoutMs'>,
): Promise<OtherAnswer> {
  const outcome = await ask(gateway, context, upstream, { ...options, format: contract.format });
  if (outcome.kind === 'fault' || outcome.kind === 'cancelled') return { outcome, verdict: undefined };
  return { outcome, verdict: judgeOutcome(contract, upstream.model, context.request, outcome) };
}
