import type { Upstream } from '../models/upstreams.ts';
import type { Call, Completion, ErrorFields, Fault } from '../upstream/types.ts';
import { loadSnapshotOrWait } from './current-view.ts';
import { Failover } from './failover.ts';
import { explainFailure } from './failure.ts';
import type { Gateway, Refused, Reply, RequestContext } from './types.ts';

/** Sends frames on to the client. It settles when the client can take more. */
export type Sink = (model: string, frames: string) => Promise<void>;

export interface Streamed {
  kind: 'streamed';
  model: string;
}

/** The client's error has the provider's `code` and `param`, while logs and metrics keep the gateway's own code. */
type Relayed = Refused & { details?: ErrorFields };

const FAULT_STATUS: Partial<Record<Fault['code'], number>> = { rate_limited: 429, timeout: 504 };

/** A request on a route with `contract: none`: streams flow live, halts still hold, and failures are ordinary errors. */
export async function handlePlain(
  gateway: Gateway,
  context: RequestContext,
  sink: Sink,
): Promise<Reply | Streamed | Relayed> {
  const failover = new Failover(gateway, context, await loadSnapshotOrWait(gateway));
  let speaking: Upstream | undefined;
  let cut: { cause: unknown } | 'halted' | undefined;

  const relay = async (upstream: Upstream, frames: string): Promise<void> => {
    if (cut) return;
    try {
      if (await failover.mayRelease(upstream)) {
        speaking = upstream;
        // Once the client has part of one model's answer, another cannot take over.
        failover.limitTo(0);
        return await sink(upstream.model.name, frames);
      }
      cut = 'halted';
    } catch (cause) {
      cut = { cause };
      failover.limitTo(0);
    }
    // Ends this call, but not the request.
    context.cancellation.onCancel?.();
  };
  const relayFor = (upstream: Upstream): Call['relay'] => {
    cut = undefined;
    return (frames) => relay(upstream, frames);
  };
  const deliver = (upstream: Upstream, completion: Completion, raw: string | undefined): Reply | Streamed => {
    gateway.observer.delivered(context, upstream, completion, undefined);
    return speaking
      ? { kind: 'streamed', model: upstream.model.name }
      : { kind: 'reply', model: upstream.model.name, completion, raw };
  };

  for (;;) {
    const answer = await failover.next(context.request.stream ? relayFor : undefined);
    if (typeof cut === 'object') throw cut.cause;
    if (!cut) {
      if (!answer) return refusal(failover, context, gateway.now());
      const { upstream, outcome } = answer;
      if (outcome.kind !== 'reply') {
        return {
          kind: 'refused',
          status: 400,
          code: outcome.kind === 'filtered' ? 'content_filter' : 'bad_output',
          message: outcome.detail,
          details: { ...outcome.errorFields },
        };
      }
      if (await failover.mayRelease(upstream)) return deliver(upstream, outcome.completion, outcome.raw);
    }
    if (speaking)
      return {
        kind: 'refused',
        status: 503,
        code: 'model_halted',
        message: `${speaking.model.name} was halted while it was answering.`,
      };
    cut = undefined;
  }
}

function refusal(failover: Failover, context: RequestContext, now: number): Relayed {
  const { reason, message } = explainFailure(failover, context, now);
  // A prompt that was too long for one model does not explain why the others gave no answer.
  const last = failover.faults.findLast(({ requestCaused }) => reason === 'rejected' || !requestCaused);
  const details = { ...last?.errorFields };
  if (reason === 'rejected')
    return {
      kind: 'refused',
      status: 400,
      code: last?.code === 'rejected' ? 'rejected' : 'context_length_exceeded',
      message,
      details,
    };
  return {
    kind: 'refused',
    status: last ? (FAULT_STATUS[last.code] ?? 502) : 503,
    code: reason,
    message,
    details,
    retryAfterMs: last?.retryAfterMs,
  };
}
