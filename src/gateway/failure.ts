import type { Route } from '../config/types.ts';
import type { ChatRequest } from '../provider/types.ts';
import type { Failure } from '../queue/holds.ts';
import type { Attempt } from '../queue/item.ts';
import type { View } from '../registry/view.ts';
import { barOf, explainBar } from '../standing/eligibility.ts';
import type { Failover } from './failover.ts';
import type { Live } from './types.ts';

const QUOTED_VIOLATIONS = 5;

/** Why each of a route's models cannot take a request now, by name. Those that can are absent. */
export function barsOn(view: View, route: Route, now: number, request?: ChatRequest): Record<string, string> {
  return Object.fromEntries(
    view.poolsOf(route).all.flatMap((candidate) => {
      const bar = barOf(candidate, candidate.member.circuit.isOpen(now), request);
      return bar ? [[candidate.member.model.name, explainBar(bar, candidate)]] : [];
    }),
  );
}

function describe({ outcome, fault }: Attempt): string {
  if (outcome === 'halted') return 'halted while it was answering';
  return fault?.detail ? `${fault.summary} (${fault.detail})` : (fault?.summary ?? outcome);
}

/** Why a request got no reply that could be released, in words for its client and for the person who will see it. */
export function failureOf(
  { attempts, faults, view }: Failover,
  { route, request, cancellation }: Live,
  now: number,
): Failure {
  const judged = attempts.find(({ outcome }) => outcome === 'violation' || outcome === 'refusal');
  if (judged) {
    const reason = judged.outcome === 'refusal' ? 'refusal' : 'violation';
    const problems = judged.violations.slice(0, QUOTED_VIOLATIONS).map(({ code, message }) => `${message} [${code}]`);
    const what = reason === 'refusal' ? 'refused to answer' : 'broke the contract';
    return { reason, attempts, message: `${judged.model} ${what}. ${problems.join(' ')}` };
  }
  if (cancellation.cancelled)
    return { reason: 'client_gone', attempts, message: 'The client hung up before it got an answer.' };

  const causes = {
    ...barsOn(view, route, now, request),
    ...Object.fromEntries(attempts.map((attempt) => [attempt.model, describe(attempt)])),
  };
  const listed =
    Object.entries(causes)
      .map(([model, cause]) => `${model}: ${cause}`)
      .join('; ') || 'its providers ask for a longer wait than the request has';
  const tooLong = view
    .poolsOf(route)
    .all.every(({ maxPromptChars }) => maxPromptChars !== undefined && request.longerThan(maxPromptChars));
  if (
    tooLong ||
    (faults.length > 0 && faults.length === attempts.length && faults.every(({ requestCaused }) => requestCaused))
  ) {
    return { reason: 'rejected', attempts, message: `Every model rejected the request. ${listed}` };
  }
  if (faults.length > 0) return { reason: 'unreachable', attempts, message: `No model could answer. ${listed}` };
  return {
    reason: 'no_eligible_model',
    attempts,
    message: `No model may serve the route ${route.name} now. ${listed}`,
  };
}
