export type Headers = Record<string, string | string[] | undefined>;

const NUMBER = /^\d+(?:\.\d+)?$/;
/** A longer wait is cut to this, which a timer can still hold. */
const DAY_MS = 86_400_000;

export function header(headers: Headers, name: string): string {
  const value = headers[name];
  return (Array.isArray(value) ? value[0] : value)?.trim() ?? '';
}

function askedMs(headers: Headers, now: number): number {
  const milliseconds = header(headers, 'retry-after-ms');
  if (NUMBER.test(milliseconds)) return Number(milliseconds);
  const after = header(headers, 'retry-after');
  if (NUMBER.test(after)) return Number(after) * 1000;
  // Date.parse takes nearly anything, "-5" included, for a date.
  if (!after.endsWith('GMT')) return Number.NaN;
  // The provider's clock set the date, so the wait is measured on that clock where it is given.
  return Date.parse(after) - (Date.parse(header(headers, 'date')) || now);
}

/** How long the provider asks to be left alone, given in milliseconds, in seconds or as a date. */
export function retryAfterMs(headers: Headers, now: number): number | undefined {
  return boundedWait(askedMs(headers, now));
}

export function boundedWait(ms: number): number | undefined {
  return Number.isNaN(ms) ? undefined : Math.min(Math.max(Math.ceil(ms), 0), DAY_MS);
}
