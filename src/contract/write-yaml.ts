import { stringify } from 'yaml';
import { scanJson } from '../json/scan.ts';

/** More values than this are too many for `readYaml` in block style, and slow to write in it. */
const BLOCK_COUNTS = { values: 5000, rootKeys: 5000, keys: 5000 };

/** With every string quoted on one line, `No` and `1.0` stay strings for every reader. */
const STYLE = {
  defaultStringType: 'QUOTE_DOUBLE',
  defaultKeyType: 'QUOTE_DOUBLE',
  doubleQuotedAsJSON: true,
  aliasDuplicateObjects: false,
  lineWidth: 0,
} as const;

/** JSON leaves these unescaped, and PyYAML refuses them or takes them for line breaks. */
const UNESCAPED = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** PyYAML reads `1e-7` as a string and `1.0e-7` as a number. */
const BARE_EXPONENT = /(?<=(?:^| )-?\d)(?=e[-+]\d+$)/gm;

/** Writes a value so that YAML 1.1 and 1.2 read it alike. */
export function writeYaml(value: unknown): string {
  const json = JSON.stringify(value ?? null);
  const scan = scanJson(Buffer.from(json), { maxDepth: Number.POSITIVE_INFINITY, counts: BLOCK_COUNTS });
  return (scan.kind === 'too_many' ? json : stringify(value ?? null, STYLE))
    .replace(UNESCAPED, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .replace(BARE_EXPONENT, '.0')
    .trimEnd();
}
