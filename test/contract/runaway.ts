import { compileContract } from '../../src/contract/compile.ts';
import { preset } from '../../src/contract/presets/index.ts';
import { list, object } from './replies.ts';

const prAgent = preset('pr-agent')!.contract;
const gito = preset('gito')!.contract;
const node = (kind) => object({ kind: { const: kind }, of: list({ $ref: '#' }) }, { required: ['kind'] });
const tree = compileContract({ schema: { oneOf: [node('and'), node('or')] } });
const wide = compileContract({ schema: list({ required: Array.from({ length: 50 }, (_, index) => `k${index}`) }) });
const quotes = compileContract({ schema: list({ type: 'string' }), grounded: ['/*'] });

const fill = (unit: string, size: number) => unit.repeat(size / unit.length);
const distinct = (size: number, length: number) =>
  Array.from({ length: size / length }, (_, index) => `"${String(index).padEnd(length, 'x')}"`);

/** Replies of about `size` characters that a model in a loop might write, each with its contract. */
export const RUNAWAYS = {
  'YAML closers': [prAgent, (size) => fill(']', size)],
  'YAML commas': [prAgent, (size) => `[${fill(',', size)}]`],
  'YAML items': [prAgent, (size) => `[${fill('a,', size)}]`],
  'YAML lines': [prAgent, (size) => fill('- a\n', size)],
  'YAML documents': [prAgent, (size) => fill('---\n', size)],
  'YAML blank lines': [prAgent, (size) => `a: |\n  b${fill('\n', size)}  c`],
  'YAML bad escapes': [prAgent, (size) => `a: "${fill('\\q', size)}"`],
  'YAML escapes': [prAgent, (size) => `a: "${fill('\\n', size)}"`],
  'YAML spaces': [prAgent, (size) => `a: b${fill(' ', size)}c\n  d`],
  'YAML quoted spaces': [prAgent, (size) => `a: 'b${fill(' ', size)}c'`],
  'YAML digits': [prAgent, (size) => `a: ${fill('1', size)}x`],
  'JSON objects': [gito, (size) => `[${fill('{},', size)}{}]`],
  'JSON keys': [gito, (size) => `{${distinct(size, 8).join(':1,')}:1}`],
  'JSON openers': [gito, (size) => fill('[', size)],
  'JSON objects that lack many keys': [wide, (size) => `[${fill('{},', size)}{}]`],
  'JSON phrases to look up': [quotes, (size) => `[${distinct(size, 200).join()}]`],
  'JSON nested in a recursive union': [tree, () => `${'{"kind":"or","of":['.repeat(30)}{}${']}'.repeat(30)}`],
} as const;
