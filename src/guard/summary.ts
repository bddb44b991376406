import type { RequestOutcome } from './outcome.ts';

/** A request that has ended. Those that ask the same thing have the same `question`. */
export interface Ended {
  question: string;
  outcome: RequestOutcome;
}

/** What became of a bot's requests. One that was sent several times counts once among the held and the unanswered. */
export interface Summary {
  answered: number;
  held: { queueId: string; reason: string | undefined }[];
  /** The cause of each. */
  unanswered: string[];
}

/** Whether an answer to the same question makes up for an earlier failure. Nothing but its own item's answer lifts a violation's hold. */
function isMadeUpFor(earlier: RequestOutcome, queueId: string | undefined): boolean {
  return earlier.kind !== 'held' || earlier.temporary || earlier.queueId === queueId;
}

/** `requests` are in the order in which they ended. */
export function summarise(requests: readonly Ended[]): Summary {
  const failures = new Map<string, RequestOutcome[]>();
  let answered = 0;
  for (const { question, outcome } of requests) {
    const earlier = failures.get(question) ?? [];
    if (outcome.kind === 'answered') {
      answered++;
      failures.set(
        question,
        earlier.filter((each) => !isMadeUpFor(each, outcome.queueId)),
      );
    } else failures.set(question, [...earlier.filter(({ kind }) => kind === 'held'), outcome]);
  }
  const left = [...failures.values()].flat();
  const held = new Map(left.flatMap((each) => (each.kind === 'held' ? [[each.queueId, each.reason] as const] : [])));
  return {
    answered,
    held: [...held].map(([queueId, reason]) => ({ queueId, reason })),
    unanswered: left.flatMap((each) => (each.kind === 'unanswered' ? [each.cause] : [])),
  };
}

export const passed = ({ answered, held, unanswered }: Summary): boolean =>
  answered > 0 && held.length === 0 && unanswered.length === 0;
