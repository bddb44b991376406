import type { Event } from '../alerts/events.ts';
import { type Budget, type Client, PERIODS, type Period } from '../config/auth.ts';
import { HOUR_MS, periodAt } from './period.ts';

/** What a client has used of its limits, over all replicas. */
export interface Account {
  /** When its token bucket, which holds one minute's requests, will be full again. */
  fullAt: number;
  /** Every kind of period is counted, so that a change of `per` forgets nothing. `alerted` holds the amounts passed. */
  periods: { per: Period; end: number; spent: number; alerted: number[] }[];
}

/** What one replica has counted within one second. */
export interface Use {
  at: number;
  requests: number;
  cost: number;
}

export const MINUTE_MS = 60_000;
export const UNUSED: Account = { fullAt: 0, periods: [] };

/** The shares of a budget at which an alert is raised. */
const ALERT_AT = [0.8, 1];

export function fullAtAfter({ fullAt }: Account, uses: readonly Use[], rpm: number, now: number): number {
  // A time further off than replicas can overdraw was written under a clock that was wrong.
  const stored = fullAt > now + 10 * MINUTE_MS ? 0 : fullAt;
  return uses.reduce((time, { at, requests }) => Math.max(time, at) + (requests * MINUTE_MS) / rpm, stored);
}

export function spentAfter({ periods }: Account, uses: readonly Use[], per: Period, now: number): number {
  const { start, end } = periodAt(per, now);
  const stored = periods.find((period) => period.per === per && period.end === end)?.spent ?? 0;
  return uses.reduce((sum, { at, cost }) => (at >= start && at < end ? sum + cost : sum), stored);
}

export function withUses(account: Account, uses: readonly Use[], { rpm }: Client, now: number): Account {
  // A period that has just ended is still current for a replica whose clock is behind.
  const periods = account.periods.filter(({ end }) => end > now - HOUR_MS).map((period) => ({ ...period }));
  for (const { at, cost } of uses.filter((use) => use.cost > 0)) {
    for (const per of PERIODS) {
      const { end } = periodAt(per, at);
      const period = periods.find((each) => each.per === per && each.end === end);
      if (period) period.spent += cost;
      else periods.push({ per, end, spent: cost, alerted: [] });
    }
  }
  return { fullAt: rpm ? fullAtAfter(account, uses, rpm, now) : account.fullAt, periods };
}

/** The alert that a budget is due, if any. It is noted in the account, so that it is due once in a period. */
export function takeAlert(account: Account, client: string, { amount, per }: Budget, now: number): Event | undefined {
  const { end } = periodAt(per, now);
  const period = account.periods.find((each) => each.per === per && each.end === end);
  const passed = ALERT_AT.map((share) => share * amount).findLast((level) => period && period.spent >= level);
  if (!period || passed === undefined || period.alerted.includes(passed)) return undefined;
  period.alerted = [...period.alerted, passed];
  return { type: 'budget', client, amount, per, spent: period.spent, resetsAt: end };
}
