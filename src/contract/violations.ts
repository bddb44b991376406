import { clip } from '../json/clip.ts';
import type { Violation } from './types.ts';

const MAX_VIOLATIONS = 20;
const MAX_CODE = 80;
const MAX_MESSAGE = 300;
const MAX_POINTER = 200;
const MAX_QUOTE = 60;

/** A value as a message shows it: escaped and short. */
export function quote(value: unknown): string {
  return clip(JSON.stringify(typeof value === 'string' ? value.slice(0, MAX_QUOTE) : value) ?? 'nothing', MAX_QUOTE);
}

/** The place in the code has `*` for each index, so that the same fault has the same code in every reply. */
export function violation(kind: string, pointer: string, message: string): Violation {
  const place = pointer
    .slice(0, MAX_CODE)
    .replace(/\/\d+(?=\/|$)/g, '/*')
    .slice(1)
    .replace(/[^\w/*.-]/g, '_');
  const code = (place ? `${kind}:${place}` : kind).slice(0, MAX_CODE);
  // A pointer that was cut short would name another place.
  return { code, message: clip(message, MAX_MESSAGE), ...(pointer && pointer.length <= MAX_POINTER && { pointer }) };
}

/** Names a place in a reply for a message. */
export function placeOf(pointer: string): string {
  return pointer === '' ? 'The reply' : quote(pointer);
}

/** The first violation of each code, so that a fault repeated in every finding hides no other. */
export function bounded(violations: readonly Violation[]): Violation[] {
  const byCode = new Map<string, Violation>();
  for (const each of violations) if (!byCode.has(each.code)) byCode.set(each.code, each);
  const distinct = [...byCode.values()];
  if (distinct.length <= MAX_VIOLATIONS) return distinct;
  const shown = distinct.slice(0, MAX_VIOLATIONS - 1);
  return [...shown, violation('more', '', `${distinct.length - shown.length} more violations are not listed.`)];
}

/** A violation in the arguments of a step's call. */
export function aboutTool(name: string, { code, message }: Violation): Violation {
  return {
    code: `step:${code}`.slice(0, MAX_CODE),
    message: clip(`In a call of ${quote(name)}: ${message}`, MAX_MESSAGE),
  };
}
