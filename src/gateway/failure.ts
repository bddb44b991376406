import type { Route } from '../config/types.ts';
import { type Exclusion, exclusionFor, explainExclusion } from '../models/eligibility.ts';
import type { RouteCandidate, Snapshot } from '../models/snapshot.ts';
import type { ModelRequest } from '../protocol/types.ts';
import type { Failure } from '../queue/holds.ts';
import type { Attempt } from '../queue/item.ts';
import { haltedAuthor } from './conversation-pools.ts';
import type { Failover } from './failover.ts';
import type { RequestContext } from './types.ts';

const QUOTED_VIOLATIONS = 5;
const UNFIT: ReadonlySet<Exclusion | undefined> = new Set(['no_api', 'ladder', 'too_long']);

/** Why each of a route's models cannot take a request now, by name. Those that can are absent. */
export function exclusionsFor(
  snapshot: Snapshot,
  route: Route,
  now: number,
  request?: ModelRequest,
): Record<string, string> {
  return Object.fromEntries(
    snapshot.poolsOf(route).all.flatMap((candidate) => {
      const exclusion = exclusionFor(candidate, candidate.upstream.circuit.isOpen(now), request);
      return exclusion ? [[candidate.upstream.model.name, explainExclusion(exclusion, candidate)]] : [];
    }),
  );
}

function describe({ outcome, fault }: Attempt): string {
  if (outcome === 'halted') return 'halted while it was answering';
  return fault?.detail ? `${fault.summary} (${fault.detail})` : (fault?.summary ?? outcome);
}

/** Why a request got no reply that could be released, in words for its client and for the person who will see it. */
export function explainFailure(
  { attempts, faults, snapshot, pools, conversation }: Failover,
  context: RequestContext,
  now: number,
): Failure {
  const { route, request, signal } = context;
  const judged = attempts.find(({ outcome }) => outcome === 'violation' || outcome === 'refusal');
  if (judged) {
    const reason = judged.outcome === 'refusal' ? 'refusal' : 'violation';
    const problems = judged.violations.slice(0, QUOTED_VIOLATIONS).map(({ code, message }) => `${message} [${code}]`);
    const what = reason === 'refusal' ? 'refused to answer' : 'broke the contract';
    return { reason, attempts, message: `${judged.model} ${what}. ${problems.join(' ')}` };
  }
  if (signal.aborted)
    return { reason: 'client_gone', attempts, message: 'The client hung up before it got an answer.' };
  const author = haltedAuthor(snapshot, context, conversation);
  if (author) {
    const message = `This conversation's earlier turns came from ${author}, which may no longer serve. Start a new one.`;
    return { reason: 'no_eligible_model', attempts, message };
  }

  const causes = {
    ...exclusionsFor(snapshot, route, now, request),
    ...Object.fromEntries(attempts.map((attempt) => [attempt.model, describe(attempt)])),
  };
  const listed =
    Object.entries(causes)
      .map(([model, cause]) => `${model}: ${cause}`)
      .join('; ') || 'its providers ask for a longer wait than the request has';
  const { all } = pools;
  const tooLongFor = ({ maxPromptChars }: RouteCandidate): boolean =>
    maxPromptChars !== undefined && request.longerThan(maxPromptChars);
  const asked = new Set(attempts.map(({ model }) => model));
  // A model that is out for now might have taken the request, so the request is not to blame.
  const hadItsSay = (candidate: RouteCandidate): boolean =>
    asked.has(candidate.upstream.model.name) ||
    tooLongFor(candidate) ||
    (!candidate.awaited && UNFIT.has(exclusionFor(candidate, false, request)));
  const rejections = faults.filter(({ requestCaused }) => requestCaused).length;
  if (all.every(tooLongFor) || (rejections > 0 && rejections === attempts.length && all.every(hadItsSay))) {
    return { reason: 'rejected', attempts, message: `Every model rejected the request. ${listed}` };
  }
  if (faults.length > rejections)
    return { reason: 'unreachable', attempts, message: `No model could answer. ${listed}` };
  return {
    reason: 'no_eligible_model',
    attempts,
    message: `No model may serve the route ${route.name} now. ${listed}`,
  };
}
