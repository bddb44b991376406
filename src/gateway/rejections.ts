import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Upstream } from '../models/upstreams.ts';
import { cacheKeyOf, openingOf } from '../protocol/conversation.ts';
import type { Outcome } from '../upstream/types.ts';
import type { RequestContext } from './types.ts';

/** A model's recent rejections, of one request or of one agent's. */
interface Streak {
  count: number;
  /** How many replies have come since the last of them. */
  replies: number;
  /** Until when the provider is not asked again. */
  until: number;
  digest: string;
  outcome: Outcome;
}

/** An agent may mend its request after a rejection, so this many go through at once. */
const FREE_TRIES = 3;
/** An agent's loop has replies in it too, such as a summary and a step, so only this many in a row show that it is over. */
const REPLIES_TO_END = 5;
/** An agent answers "too long" with a summary and another try, without end. From this try on, it is told something else. */
const LAST_TRY = 5;
const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;
const FORGET_MS = 4 * LONGEST_PAUSE_MS;
const MAX_STREAKS = 1000;

const digestOf = ({ request }: RequestContext): string => hash('sha256', request.bytes, 'base64url');
const isRejection = (outcome: Outcome): boolean =>
  outcome.kind === 'filtered' || (outcome.kind === 'fault' && outcome.fault.requestCaused);

/**
 * Stands between a client that retries a rejected request in a tight loop and the provider. During a pause, the same bytes
 * get the same rejection from memory. An agent's changed request may succeed, so it waits for the pause to end.
 */
export class Rejections {
  private readonly streaks = new LRUCache<string, Streak>({ max: MAX_STREAKS, ttl: FORGET_MS, ttlAutopurge: true });

  constructor(private readonly now: () => number) {}

  async guard(context: RequestContext, upstream: Upstream, call: () => Promise<Outcome>): Promise<Outcome> {
    const keyOf = (): string => `${context.client} ${upstream.model.name} ${nameOf(context)}`;
    const streak = this.streaks.size > 0 ? this.streaks.get(keyOf()) : undefined;
    const pause = streak ? Math.min(streak.until - this.now(), LONGEST_PAUSE_MS) : 0;
    if (streak && pause > 0) {
      if (streak.digest === digestOf(context))
        return rejectionFor(context, { ...streak.outcome, latencyMs: 0 }, ++streak.count);
      if (isAgent(context)) await sleep(pause, undefined, { signal: context.signal }).catch(() => undefined);
    }
    const outcome = await call();
    if (isRejection(outcome)) {
      const digest = digestOf(context);
      const count = streak && (streak.digest === digest || isAgent(context)) ? streak.count + 1 : 1;
      const wait = count < FREE_TRIES ? 0 : Math.min(FIRST_PAUSE_MS * 2 ** (count - FREE_TRIES), LONGEST_PAUSE_MS);
      this.streaks.set(keyOf(), { count, replies: 0, until: this.now() + wait, digest, outcome });
      return rejectionFor(context, outcome, count);
    }
    if (streak && outcome.kind === 'reply' && (!isAgent(context) || ++streak.replies >= REPLIES_TO_END))
      this.streaks.delete(keyOf());
    return outcome;
  }
}

/** Agents know "too long" by the provider's code and by its usual wordings, so the last try's rejection has neither. */
function rejectionFor({ session }: RequestContext, outcome: Outcome, count: number): Outcome {
  if (session === undefined || count < LAST_TRY || outcome.kind !== 'fault' || outcome.fault.code !== 'too_long')
    return outcome;
  const summary = `this conversation has not fitted it in ${count} tries`;
  return {
    ...outcome,
    fault: { ...outcome.fault, code: 'rejected', summary, detail: undefined, errorFields: undefined },
  };
}

function isAgent({ session, request }: RequestContext): boolean {
  return session !== undefined || request.offersTools();
}

/** What one loop's requests have in common. */
function nameOf(context: RequestContext): string {
  const { session, request } = context;
  if (!isAgent(context)) return `${request.bytes.length} ${openingOf(request)}`;
  return hash('sha256', session ?? `${cacheKeyOf(request)} ${openingOf(request)}`, 'base64url');
}
