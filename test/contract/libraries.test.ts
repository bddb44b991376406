import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { compileContract } from '../../src/contract/compile.ts';
import { compilePattern, linearPattern } from '../../src/contract/pattern.ts';
import { object, outcome, seeded } from './replies.ts';

const { cases } = JSON.parse(readFileSync(new URL('libraries/pydantic.json', import.meta.url), 'utf8'));

function passing(schema, values: unknown[]) {
  const contract = compileContract({ schema });
  return values.filter((v) => outcome(contract, { v }) === 'pass');
}

describe("pydantic's schemas", () => {
  /** What the exported schema does not say, so that only pydantic can refuse it. */
  const UNSTATED = { Decimal: ['1.555', 'x'], Json: ['[1'] };
  /** In JSON Schema, `\w` and `\d` are ASCII. */
  const HELD = { '^\\w+$': ['é', '٣'], '^\\d$': ['٣'] };

  it.each(cases)('$name has the verdicts that pydantic gave', ({ name, schema, valid, invalid }: any) => {
    expect(passing(schema, valid)).toEqual(valid.filter((value) => !HELD[name]?.includes(value)));
    expect(passing(schema, invalid)).toEqual(UNSTATED[name] ?? []);
  });
});

describe("zod's schemas", () => {
  const texts = [
    ...new Set(cases.flatMap(({ valid, invalid }) => [...valid, ...invalid])),
    ...['a.b', 'acb', 'a\nb', 'ab\n', 'a\rb', 'xxa', 'PT1,5S', '+14155550100', '😀', 255, 2 ** 32, 0.07, 0.075],
  ];

  it.each(
    Object.entries({
      includes: z.string().includes('a.b'),
      'includes, from a position': z.string().includes('a', { position: 2 }),
      startsWith: z.string().startsWith('a'),
      endsWith: z.string().endsWith('b'),
      'several checks': z.string().startsWith('a').endsWith('b').includes('c'),
      lowercase: z.string().lowercase(),
      'a dot': z.string().regex(/^a.b$/),
      'a look-ahead': z.string().regex(/^(?!x)\w+$/),
      'a look-behind': z.string().regex(/(?<!x)abc/),
      datetime: z.iso.datetime(),
      'datetime with an offset': z.iso.datetime({ offset: true }),
      'local datetime': z.iso.datetime({ local: true }),
      'datetime to the minute': z.iso.datetime({ precision: -1 }),
      date: z.iso.date(),
      time: z.iso.time(),
      duration: z.iso.duration().max(11),
      url: z.url(),
      email: z.email(),
      uuid: z.uuid(),
      ipv4: z.ipv4(),
      cidrv4: z.cidrv4(),
      base64: z.base64(),
      e164: z.e164(),
      emoji: z.emoji(),
      uint32: z.uint32(),
      multipleOf: z.number().multipleOf(0.01),
    }),
  )("%s has zod's verdicts", (_name, type) => {
    const valid = texts.filter((text) => type.safeParse(text).success);
    expect(valid).not.toEqual([]);
    expect(passing(z.toJSONSchema(z.object({ v: type })), texts)).toEqual(valid);
  });
});

it.each([
  [
    'date-time',
    ['2026-03-04T10:20:30+09:00', '2026-03-04T10:20:30.5Z'],
    [
      '2026-03-04T10:20:30+09',
      '2026-03-04T10:20:30+0900',
      '2026-03-04T10:20:30',
      '2026-03-04\n10:20:30Z',
      '2026-12-31T23:59:60Z',
    ],
  ],
  ['time', ['10:20:30Z'], ['10:20:30+09', '10:20:30']],
  ['duration', ['PT1.5S', 'P2W'], ['-PT1S', 'P1W2D', 'PT']],
  ['byte', ['YQ=='], ['YQ==\n!', '!\n']],
  ['uint8', [0, 255], [-1, 256, 1.5]],
  ['int16', [-32768, 32767], [32768]],
  ['uint', [0, 2 ** 40], [-1]],
])('format %s, in a schema from no known library', (format, valid, invalid) => {
  expect(passing(object({ v: { format } }, { strict: true }), [...valid, ...invalid])).toEqual(valid);
});

it('keeps formatMinimum, and refuses a bound that it cannot compare', () => {
  const v = { type: 'string', format: 'date-time', formatMinimum: '2026-01-01T00:00:00Z' };
  expect(passing(object({ v }), ['2025-01-01T00:00:00Z', '2027-01-01T00:00:00Z'])).toEqual(['2027-01-01T00:00:00Z']);
  expect(() => compileContract({ schema: { ge: 'soon' } })).toThrow(/ge is "soon"/);
});

describe('patterns', () => {
  it('end on a text that backtracking never would', () => {
    expect(passing(object({ v: { pattern: '^(a+)+$' } }), [`${'a'.repeat(5000)}!`, 'aa'])).toEqual(['aa']);
  });

  it('backtrack only where the configuration asks for it', () => {
    expect(() => linearPattern('^(a)\\1$')).toThrow();
    expect(['aa', 'ab'].map((text) => compilePattern('^(a)\\1$').test(text))).toEqual([true, false]);
    expect(() => compilePattern('a(')).toThrow();
  });

  it('match as JavaScript does, where it can read them', () => {
    const atom = fc.constantFrom('a', '.', '\\s', '\\S', '\\w', '\\d', '[^a]', '[^]', '\\p{L}', '😀', '(a|b)', '\\/');
    const piece = fc.tuple(atom, fc.constantFrom('', '*', '+', '?', '{2}')).map((parts) => parts.join(''));
    const text = fc.string({ unit: fc.constantFrom(...'ab1/ \n\r\u00a0\u2028é😀'), maxLength: 4 });
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 3 }), text, (pieces, each) => {
        const source = `^${pieces.join('')}$`;
        expect(linearPattern(source).test(each)).toBe(new RegExp(source, 'u').test(each));
      }),
      seeded,
    );
  });
});
