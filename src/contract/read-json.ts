import { parseJson } from '../json/object.ts';
import { scanJson } from '../json/scan.ts';
import type { Violation } from './types.ts';
import { quote, violation } from './violations.ts';

export type Reading = { kind: 'value'; value: unknown } | { kind: 'violation'; violation: Violation };

/** Of lists and objects in a reply. */
export const MAX_DEPTH = 64;

export const unreadable = (code: string, message: string): Reading => ({
  kind: 'violation',
  violation: violation(code, '', message),
});

export const TOO_DEEP = unreadable('too_deep', `The reply nests more than ${MAX_DEPTH} levels deep.`);

export const duplicateKey = (key: string): Reading => ({
  kind: 'violation',
  violation: violation('duplicate', `/${key}`, `The key ${quote(key)} is given twice.`),
});

/** Memory and time go by the count of values more than by bytes. A model would need over 100,000 tokens for this many. */
const MAX_VALUES = 50_000;

export const tooLarge = (limit: number, what: string): Reading =>
  unreadable('too_large', `The reply has more than ${limit} ${what}.`);

const [QUOTE, BACKSLASH, COMMA, COLON, SPACE] = [0x22, 0x5c, 0x2c, 0x3a, 0x20];
/** With this bit set, `[` is `{` and `]` is `}`. */
const CURLY = 0x20;
const [OPEN, CLOSE] = [0x7b, 0x7d];

/** Where the string that opens at `start` closes. */
function closingQuote(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}

/** Counts by the punctuation outside strings, and builds nothing. */
function measure(text: string): { values: number; keys: number; deepest: number } {
  let [values, keys, depth, deepest] = [0, 0, 0, 0];
  let opened = false;
  for (let at = 0; at < text.length && values < MAX_VALUES; at++) {
    const code = text.charCodeAt(at);
    if (code <= SPACE) continue;
    const closes = (code | CURLY) === CLOSE;
    if (code === COMMA || (opened && !closes)) values++;
    opened = (code | CURLY) === OPEN;
    if (opened) deepest = Math.max(deepest, ++depth);
    else if (closes) depth--;
    else if (code === COLON) keys++;
    else if (code === QUOTE) at = closingQuote(text, at);
  }
  return { values, keys, deepest };
}

function countKeys(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  let count = 0;
  if (Array.isArray(value)) for (const item of value) count += countKeys(item);
  else for (const key of Object.keys(value)) count += 1 + countKeys((value as Record<string, unknown>)[key]);
  return count;
}

/** What is wrong with a text that is no sound JSON. */
function diagnose(text: string, findDuplicates: boolean): Reading {
  const scan = scanJson(Buffer.from(text), { maxDepth: MAX_DEPTH, findDuplicates });
  switch (scan.kind) {
    case 'invalid':
      return unreadable('unparseable', `The reply is not one JSON value: it goes wrong at byte ${scan.at}.`);
    case 'too_deep':
      return TOO_DEEP;
    case 'too_many':
      return tooLarge(MAX_VALUES, 'values');
    case 'valid':
      return duplicateKey(scan.duplicate ?? '');
  }
}

export function readJson(text: string): Reading {
  const { values, keys, deepest } = measure(text);
  if (values >= MAX_VALUES && text.length > 2 * MAX_VALUES) return tooLarge(MAX_VALUES, 'values');
  const value = values < MAX_VALUES && deepest <= MAX_DEPTH ? parseJson(text) : undefined;
  // JSON.parse keeps one of two equal keys, so a repeated key leaves fewer than were written.
  return value !== undefined && countKeys(value) === keys
    ? { kind: 'value', value }
    : diagnose(text, value !== undefined);
}
