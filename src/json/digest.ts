import { hash } from 'node:crypto';
import { isObject } from './object.ts';

const byKey = ([a]: [string, unknown], [b]: [string, unknown]): number => (a < b ? -1 : 1);

/** A short hash of a JSON value that does not depend on the order of its keys. Stored ids are made with it, so it must not change. */
export function digest(value: unknown): string {
  const text = JSON.stringify(value, (_key, inner: unknown) =>
    isObject(inner) ? Object.fromEntries(Object.entries(inner).sort(byKey)) : inner,
  );
  return hash('sha256', text, 'hex').slice(0, 32);
}
