import { randomUUID } from 'node:crypto';

let lastPrefix = '';
let sequence = 0;

/** The start of every id made at this time, for bounds in a scan. */
export function idPrefix(time: number): string {
  return Math.max(0, Math.floor(time)).toString(36).padStart(9, '0');
}

/** A unique id of 24 letters and digits. Ids sort by time, and within one process by the order they were made in. */
export function newId(now: number): string {
  const prefix = idPrefix(now);
  sequence = prefix === lastPrefix ? sequence + 1 : 0;
  lastPrefix = prefix;
  return prefix + sequence.toString(36).padStart(4, '0') + randomUUID().slice(-11);
}
