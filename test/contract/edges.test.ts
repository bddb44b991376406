import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compileContract } from '../../src/contract/compile.ts';
import { preset } from '../../src/contract/presets/index.ts';
import { GOOD, judged, object, outcome, said, seeded } from './replies.ts';

const { contract: review } = preset('review')!;
const anything = compileContract({ schema: {} });

describe('a fence inside a JSON string', () => {
  it('is delivered escaped, with the same value', () => {
    const text = fc.array(fc.constantFrom('`', '```', '\\', '"', 'json', '\n', '\\u0060')).map((all) => all.join(''));
    const property = fc.property(fc.dictionary(text, text), (value) => {
      const { content } = judged(anything, [said(value)]).choices[0];
      expect(content).not.toContain('```');
      expect(JSON.parse(content)).toEqual(value);
    });
    fc.assert(property, seeded);
  });

  it('does not mend a bad escape before it', () => {
    expect(outcome(anything, '["\\```"]')).toBe('unparseable');
  });
});

it.each([
  ['json', '["a\\ud83d"]', 'invalid_unicode'],
  ['json', '["\\\\\\uDE00"]', 'invalid_unicode'],
  ['json', '{"\ud83d":1}', 'invalid_unicode'],
  ['json', '["\\ud83d\\ude00 😀"]', 'pass'],
  ['json', '["the escape \\\\ud83d is cut"]', 'pass'],
  ['yaml', 'a: "\\ud83d"', 'invalid_unicode'],
  ['text', 'bug\ud83d', 'invalid_unicode'],
  ['text', 'the escape \\ud83d 😀', 'pass'],
] as const)('in %s, half a surrogate pair is a violation and a whole one is not: %j', (format, reply, expected) => {
  expect(outcome(compileContract({ schema: {}, format }), reply)).toBe(expected);
});

it.each([
  [' '.repeat(12), 'pattern:reason'],
  ['\u200b'.repeat(12), 'pattern:reason'],
  ['.'.repeat(12), 'pattern:reason'],
  ['用户输入被直接拼接进了查询语句。', 'high'],
])('a reason needs a word as well as a length: %j', (reason, expected) => {
  expect(outcome(review, { ...GOOD, reason })).toBe(expected);
});

it.each([
  ['9007199254740993', 'order 9007199254740992', 'ungrounded:at'],
  ['1e999', 'up to Infinity', 'ungrounded:at'],
  ['9007199254740991', 'order 9007199254740991', 'pass'],
  ['"ные.ts"', 'file: данные.ts', 'ungrounded:at'],
  ['"sum.ts"', 'file: résum.ts', 'ungrounded:at'],
  ['"données.ts"', 'file: données.ts', 'pass'],
  ['"a.ts"', '请检查a.ts文件', 'pass'],
])('the grounded value %s against %j is %s', (value, request, expected) => {
  const contract = compileContract({ schema: object({ at: {} }), grounded: ['/at'] });
  expect(outcome(contract, `{"at":${value}}`, request)).toBe(expected);
});

it('refuses a score too large for a number, and a key that hides behind the prototype', () => {
  expect(outcome(compileContract({ schema: { type: 'number', minimum: 1 } }), '1e999')).toBe('type');
  const { severity, ...rest } = GOOD;
  expect(outcome(review, `{"__proto__":{"severity":"${severity}"},${JSON.stringify(rest).slice(1)}`)).toBe(
    'missing:severity extra:__proto__',
  );
});
