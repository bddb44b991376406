import type { Recall } from './recall.ts';

/** The period that a recall list covers, in words. The command line and the console each write times their own way. */
export function describePeriod(
  halt: NonNullable<Recall['halt']>,
  since: Recall['since'],
  format: (time: string) => string,
): string {
  if (halt.route && since)
    return `on ${halt.route} between ${format(since)}, before its fall, and its suspension of ${format(halt.at)}`;
  const end = `its halt of ${format(halt.at)}`;
  return since
    ? `between its clean run of ${format(since)} and ${end}`
    : `before ${end}, with no clean run on record before that`;
}
