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

export function readJson(text: string): Reading {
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
