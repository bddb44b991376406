import { isObject } from '../json/object.ts';

export const POINTER_FORM = 'a JSON pointer such as /findings/*/risk, or "" for the whole reply';

/** The steps of a JSON pointer (RFC 6901); undefined if the text is not one. */
export function parsePointer(pointer: string): string[] | undefined {
  if ((pointer !== '' && !pointer.startsWith('/')) || /~(?![01])/.test(pointer)) return undefined;
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function formatPointer(steps: readonly string[]): string {
  return steps.map((step) => `/${step.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

export function childOf(value: unknown, key: string): unknown {
  const has = Array.isArray(value) ? key !== 'length' : isObject(value);
  return has && Object.hasOwn(value as object, key) ? (value as Record<string, unknown>)[key] : undefined;
}

/** The one value at a pointer whose `*` steps stand for `keys`, in order; undefined if it is absent. */
export function valueAt(root: unknown, steps: readonly string[], keys: readonly string[] = []): unknown {
  let used = 0;
  let value = root;
  for (const step of steps) value = childOf(value, step === '*' ? (keys[used++] ?? step) : step);
  return value;
}

interface Match {
  /** Undefined where the pointer leads nowhere. An empty list gives no match at all. */
  value: unknown;
  /** What each `*` stood for. */
  keys: readonly string[];
}

export function matchesOf(root: unknown, steps: readonly string[]): Match[] {
  const matches: Match[] = [];
  const walk = (value: unknown, depth: number, keys: readonly string[]): void => {
    const step = steps[depth];
    if (step === undefined) matches.push({ value, keys });
    else if (step !== '*') walk(childOf(value, step), depth + 1, keys);
    else if (typeof value !== 'object' || value === null) matches.push({ value: undefined, keys });
    else for (const [key, item] of Object.entries(value)) walk(item, depth + 1, [...keys, key]);
  };
  walk(root, 0, []);
  return matches;
}

/** The part of a `$ref` after its `#`. zod writes a name as it is, even with a `%` in it. */
export function decodeFragment(fragment: string): string {
  try {
    return decodeURIComponent(fragment);
  } catch {
    return fragment;
  }
}
