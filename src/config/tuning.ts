import { constants } from 'node:buffer';
import { Cron } from 'croner';
import ms, { type StringValue } from 'ms';
import type { ConfigPath } from './config-path.ts';
import type { Settings } from './schema.ts';
import type { CanaryConfig, Limits, Timeouts } from './types.ts';

/** About 24.8 days. Node fires a longer timer at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;
/** Waits that may be switched off with `0s`. */
const MAY_BE_ZERO = ['firstRun', 'outage', 'keepAlive', 'retryAfter', 'minGap', 'confirmAfter'];

function millisecondsOf<Key extends string>(given: Record<Key, string>, place: ConfigPath): Record<Key, number> {
  const entries = Object.entries<string>(given).map(([key, text]) => {
    const value = Math.round(ms(text as StringValue));
    if (value > LONGEST_TIMER) place.at(key).expected('at most 24d', text);
    if (value === 0 && !MAY_BE_ZERO.includes(key)) place.at(key).expected('at least 1ms', text);
    return [key, value];
  });
  return Object.fromEntries(entries);
}

export function timeoutsOf(given: Settings['timeouts'], place: ConfigPath): Timeouts {
  return millisecondsOf(given, place);
}

export function canaryOf(given: Settings['canary'], place: ConfigPath): CanaryConfig {
  const { schedule, timezone, retryAfter, minGap, confirmAfter } = given;
  try {
    new Intl.DateTimeFormat('en', { timeZone: timezone });
  } catch {
    place.at('timezone').expected('an IANA time zone such as UTC or Europe/Berlin', timezone);
  }
  const cause = scheduleFault(schedule);
  if (cause) place.at('schedule').addIssue(`expected a cron expression such as "17 6 * * *": ${cause}`);
  return { ...given, ...millisecondsOf({ retryAfter, minGap, confirmAfter }, place) };
}

function scheduleFault(schedule: string): string | undefined {
  try {
    const cron = new Cron(schedule, { timezone: 'UTC' });
    return cron.nextRuns(2).length < 2 ? 'this one does not come round again' : undefined;
  } catch (error) {
    return (error as Error).message.replace(/^Cron\w+: /, '');
  }
}

export function limitsOf(given: Settings['limits'], place: ConfigPath): Limits {
  const bytes = (key: 'requestBytes' | 'replyBytes' | 'bytesInFlight' | 'queueBytes', most: number): number => {
    const size = given[key];
    const value = Math.floor(typeof size === 'number' ? size : Number.parseFloat(size) * unitOf(size));
    if (value < 1 || value > most) place.at(key).expected(`a size from 1 to ${most} bytes`, size);
    return value;
  };
  return {
    ...given,
    // A body is read into one string.
    requestBytes: bytes('requestBytes', constants.MAX_STRING_LENGTH),
    replyBytes: bytes('replyBytes', constants.MAX_STRING_LENGTH),
    bytesInFlight: bytes('bytesInFlight', Number.MAX_SAFE_INTEGER),
    queueBytes: bytes('queueBytes', Number.MAX_SAFE_INTEGER),
  };
}

function unitOf(size: string): number {
  return 1024 ** ('KMG'.indexOf(size.slice(-2, -1).toUpperCase()) + 1);
}
