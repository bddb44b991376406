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

const SCAN = { maxDepth: MAX_DEPTH, findDuplicates: true };

/** Memory and time go by the count of values more than by bytes. A model would need over 100,000 tokens for this many. */
const MAX_VALUES = 50_000;

export const tooLarge = (limit: number, what: string): Reading =>
  unreadable('too_large', `The reply has more than ${limit} ${what}.`);

/** Counts by the commas and brackets outside strings, and builds nothing. */
function hasTooManyValues(text: string): boolean {
  if (text.length <= 2 * MAX_VALUES) return false;
  let values = 0;
  let inString = false;
  let opened = false;
  for (let at = 0; at < text.length && values < MAX_VALUES; at++) {
    const character = text[at] as string;
    if (inString) {
      if (character === '\\') at++;
      else inString = character !== '"';
    } else if (character > ' ') {
      if (character === ',' || (opened && character !== ']' && character !== '}')) values++;
      opened = character === '[' || character === '{';
      inString = character === '"';
    }
  }
  return values >= MAX_VALUES;
}

export function readJson(text: string): Reading {
  if (hasTooManyValues(text)) return tooLarge(MAX_VALUES, 'values');
  const scan = scanJson(Buffer.from(text), SCAN);
  switch (scan.kind) {
    case 'invalid':
      return unreadable('unparseable', `The reply is not one JSON value: it goes wrong at byte ${scan.at}.`);
    case 'too_deep':
      return TOO_DEEP;
    case 'valid':
      return scan.duplicate === undefined ? { kind: 'value', value: JSON.parse(text) } : duplicateKey(scan.duplicate);
  }
}
