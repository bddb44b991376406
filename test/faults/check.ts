// Tests a history against the promises. It knows nothing of the product but what could be seen from outside.
import type { Answer, Destruction, History, SentReply } from './history.ts';

type Held = Extract<Answer, { kind: 'held' }>;

/** Whether a span of time lies wholly between an acknowledged halt of a model and the next request to promote it. */
export function whileHalted({ halts, promotions }: History, model: string, from: number, to: number): boolean {
  return halts.some(
    (halt) =>
      halt.model === model &&
      halt.at < from &&
      !promotions.some((promotion) => promotion.model === model && halt.at < promotion.at && promotion.at <= to),
  );
}

function deliveries({ answers, replies }: History): { answer: Answer & { content: string }; reply?: SentReply }[] {
  return answers
    .filter((answer) => answer.kind === 'delivered')
    .map((answer) => ({ answer, reply: replies[Number(/REPLY-(\d+)/.exec(answer.content)?.[1])] }));
}

/** Whether a hold came too soon to have given up on the standby, for which it waits 250 ms. */
const isPrompt = ({ askedAt, at }: Answer): boolean => at - askedAt < 250;

const mayDestroy = ({ from, to, followed }: Destruction, hold: Held): boolean =>
  from <= hold.at && hold.askedAt <= to && !(followed && isPrompt(hold));

/** Each acknowledged hold that an audit missed, with the destruction that accounts for it, if any does. */
export function lostHolds({ answers, audits, destructions }: History) {
  return answers
    .filter((answer): answer is Held => answer.kind === 'held')
    .flatMap((hold) => {
      const audit = audits.find(({ askedAt, ids }) => hold.at < askedAt && !ids.has(hold.queueId));
      if (!audit) return [];
      const cause = destructions.findLast((each) => each.at < audit.at && mayDestroy(each, hold));
      return [{ hold, cause }];
    });
}

/** Each rule gives its breaches, in words. */
export const RULES = {
  'no invalid reply is delivered': (history) =>
    deliveries(history)
      .filter(
        ({ answer, reply }) =>
          reply?.kind !== 'valid' || reply.request !== answer.request || reply.content !== answer.content,
      )
      .map(({ answer }) => `request ${answer.request} got ${answer.content}`),

  'every answer is a reply, a hold or an error': ({ answers }) =>
    answers.flatMap((answer) => (answer.kind === 'malformed' ? `request ${answer.request} got ${answer.text}` : [])),

  // The release check is a read issued after the reply arrived, so it must see any halt acknowledged before the reply was sent.
  'no reply is released after a halt': (history) =>
    deliveries(history)
      .filter(({ answer, reply }) => reply && whileHalted(history, reply.model, reply.sentAt, answer.at))
      .map(({ answer, reply }) => `request ${answer.request} got a reply of ${reply?.model} at ${answer.at} ms`),

  'no halt is lifted without a promotion': (history) =>
    history.sightings
      .filter(({ model, halted, askedAt, at }) => !halted && whileHalted(history, model, askedAt, at))
      .map(({ model, at }) => `${model} was shown as not halted at ${at} ms`),

  // A run whose first application Redis destroyed is rightly applied again.
  'no run is applied twice': ({ runs, runCounts, destructions }) => [
    ...runs
      .filter((run, index) => {
        const first = runs.slice(0, index).findLast(({ id }) => id === run.id);
        return first && !destructions.some(({ at, from, to }) => from <= first.at && first.at <= to && at < run.at);
      })
      .map(({ id }) => `run ${id} was logged as applied twice`),
    ...runCounts
      .filter(({ counted, stored }) => counted > stored)
      .map(({ model, counted, stored }) => `${model} counts ${counted} runs, and has had ${stored}`),
  ],

  'no acknowledged hold is lost, unless Redis destroyed it': (history) =>
    lostHolds(history)
      .filter(({ cause }) => !cause)
      .map(({ hold }) => `${hold.queueId}, acknowledged at ${hold.at} ms, is gone`),

  'destroyed holds raise an alert': (history) =>
    [...new Set(lostHolds(history).flatMap(({ cause }) => cause ?? []))]
      .filter((cause) => {
        const next = history.destructions.find(({ at }) => at > cause.at)?.at ?? Number.POSITIVE_INFINITY;
        return !history.alerts.some(({ type, at }) => type === 'store_data_lost' && cause.at < at && at < next);
      })
      .map(({ at }) => `no alert followed the loss at ${at} ms`),

  'no request is held for a blip': ({ answers, blips }) =>
    answers
      .filter((answer) => answer.kind === 'held' && ['unreachable', 'no_eligible_model'].includes(answer.reason))
      .filter(({ askedAt, at }) => blips.some(({ from, to }) => askedAt < to && from < at))
      .map(({ request, at }) => `request ${request} was held at ${at} ms`),

  'no key, prompt or reply leaks': ({ leaks }) => leaks.map(({ where, text }) => `${where}: ${text}`),

  'no replica crashes or logs an unexpected error': ({ bugs }) => bugs,
} satisfies Record<string, (history: History) => string[]>;

/** The rules that a history breaks, each with its breaches. */
export function check(history: History): Record<string, string[]> {
  const results = Object.entries(RULES).map(([rule, breaches]) => [rule, breaches(history)] as const);
  return Object.fromEntries(results.filter(([, breaches]) => breaches.length > 0));
}
