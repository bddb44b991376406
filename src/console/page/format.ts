const whole = new Intl.NumberFormat('en');
const share = new Intl.NumberFormat('en', { style: 'percent', maximumFractionDigits: 1 });
const amount = new Intl.NumberFormat('en', { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const relative = new Intl.RelativeTimeFormat('en', { style: 'short' });

export const NONE = '–';

export const count = (value: number): string => whole.format(value);
export const counted = (value: number, one: string, many = `${one}s`): string =>
  `${count(value)} ${value === 1 ? one : many}`;
export const percent = (part: number, all: number): string => (all > 0 ? share.format(part / all) : NONE);
export const duration = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

/** With no sign, since a model's `price` names no currency. */
export function cost(value: number): string {
  if (value === 0) return NONE;
  if (value >= 1) return amount.format(value);
  return value < 0.0001 ? '<0.0001' : value.toFixed(4);
}

const dayFormat = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });
const clockFormat = new Intl.DateTimeFormat(undefined, { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });
export const day = (at: string | number): string => dayFormat.format(new Date(at));
export const clock = (at: string | number): string => clockFormat.format(new Date(at));
export const dayAndClock = (at: string | number): string => `${day(at)}, ${clock(at)}`;

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;
const UNITS = [
  ['day', DAY_MS],
  ['hour', HOUR_MS],
  ['minute', 60_000],
] as const;

export function fromNow(at: string, now: number): string {
  const ms = Date.parse(at) - now;
  const unit = UNITS.find(([, size]) => Math.abs(ms) >= size);
  if (unit) return relative.format(Math.trunc(ms / unit[1]), unit[0]);
  return ms > 5000 ? 'in under a minute' : 'just now';
}

/** Controls but for tab and line feed, and the marks that hide or reorder text. */
const UNSEEN = /(?![\t\n])[\p{Cc}\p{Bidi_Control}\u200b\u2060\ufeff]/gu;

/** Shows what a browser would hide or obey, so that a person judges the text that the model got. */
export function visible(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(UNSEEN, (char) => {
    const code = char.charCodeAt(0);
    return code < 32 ? String.fromCharCode(0x2400 + code) : `⟨U+${code.toString(16).toUpperCase().padStart(4, '0')}⟩`;
  });
}
