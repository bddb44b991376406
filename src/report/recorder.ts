import type { Ended, Events } from '../gateway/events.ts';
import type { RequestContext, Result } from '../gateway/types.ts';
import { countCodes, countSpend } from './counts.ts';
import { type Opinion, opinionOf, violationExample } from './opinion.ts';
import type { Reports } from './reports.ts';
import type { Shadows } from './shadows.ts';

/** Counts how each request on a route with a contract ended, or would have, and hands it on to the route's shadows. */
export function recordReports(events: Events, { counts, examples }: Reports, shadows: Pick<Shadows, 'offer'>): void {
  /** The first reply to each request. A second opinion or a cross-check is not the route's usual answer. */
  const opinions = new WeakMap<RequestContext, Opinion>();

  events.on('judged', ({ context, upstream, verdict, outcome }) => {
    const { contract, shadow } = context.route;
    const wanted = verdict.kind !== 'pass' || (shadow && verdict.judged !== 'unchecked');
    if (contract && wanted && !opinions.has(context))
      opinions.set(context, opinionOf(contract, upstream, verdict, outcome));
  });

  events.on('call', ({ context, model, purpose, outcome, side }) => {
    if (context?.route.shadow && purpose === 'live' && !side && outcome.kind === 'reply')
      countSpend(counts.of(context.route).spend, model, outcome);
  });

  const record = ({ context, result }: Ended<Result>): void => {
    const { route } = context;
    if (!route.contract) return;
    const opinion = opinions.get(context);
    const end = (result.kind !== 'held' && result.observed) || result;
    const own = counts.of(route);
    own.requests++;
    if (route.mode === 'observe') own.observed++;
    if (end.kind === 'held') own.held[end.reason] = (own.held[end.reason] ?? 0) + 1;
    else own[end.kind]++;
    if (end.kind === 'held' && opinion?.violations) {
      countCodes(own.codes, opinion.violations);
      const queued = result.kind === 'held' && { queueId: result.queueId, reply: undefined };
      examples.add(context, { ...violationExample(route.contract, opinion), ...queued });
    }
    if (opinion && route.shadow) shadows.offer(context, opinion);
  };
  events.on('delivered', record).on('held', record).on('refused', record);
}
