/** How far the replicas' clocks may differ. A stored time further ahead than this was written by a clock that was wrong. */
export const CLOCK_SKEW_MS = 300_000;
/** Answers older than this say too little of the model as it is now, so their run starts over. */
const RESUMABLE_MS = 6 * 3_600_000;

export const isAhead = (time: number, now: number): boolean => time > now + CLOCK_SKEW_MS;

/** Whether a run or a recording may be resumed. One that began in the future is of unknown age. */
export function isRecent({ startedAt }: { startedAt: number }, now: number): boolean {
  return now - startedAt < RESUMABLE_MS && !isAhead(startedAt, now);
}
