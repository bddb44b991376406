import type { ScanOptions } from './scan.ts';

/** A conversation of one-letter messages has a value for every 10 bytes. */
const BYTES_PER_VALUE = 9;

/** How much a body of this size may hold. Decoding takes time by values and keys, more than by bytes. */
export const countsFor = (bytes: number): NonNullable<ScanOptions['counts']> => ({
  values: Math.max(100_000, Math.ceil(bytes / BYTES_PER_VALUE)),
  rootKeys: 1000,
  keys: 20_000,
});
