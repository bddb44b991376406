import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 10;

/** Maps values one at a time, for work such as decoding large requests, and lets the event loop run in between. */
export async function mapInSlices<T, U>(values: readonly T[], map: (value: T) => U | Promise<U>): Promise<U[]> {
  const mapped: U[] = [];
  let startedAt = performance.now();
  for (const value of values) {
    if (performance.now() - startedAt > SLICE_MS) {
      await setImmediate();
      startedAt = performance.now();
    }
    mapped.push(await map(value));
  }
  return mapped;
}
