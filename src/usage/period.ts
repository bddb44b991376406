import type { Period } from '../config/auth.ts';

export const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const FIRST_MONDAY = Date.UTC(1970, 0, 5);
const LENGTHS = { hour: HOUR_MS, day: DAY_MS, week: 7 * DAY_MS };

/** The calendar period, in UTC, that holds a time. `end` is the next one's start. */
export function periodAt(per: Period, time: number): { start: number; end: number } {
  if (per === 'month') {
    const date = new Date(time);
    const [year, month] = [date.getUTCFullYear(), date.getUTCMonth()];
    return { start: Date.UTC(year, month), end: Date.UTC(year, month + 1) };
  }
  const start = time - ((time - FIRST_MONDAY) % LENGTHS[per]);
  return { start, end: start + LENGTHS[per] };
}
