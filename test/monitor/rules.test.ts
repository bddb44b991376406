import { expect, test } from 'vitest';
import { compileContract } from '../../src/contract/compile.ts';
import { preset } from '../../src/contract/presets/index.ts';
import { judgeSample, type SamplePair } from '../../src/monitor/sample-rule.ts';
import { watched } from '../../src/monitor/watched-route.ts';

const object = (properties: object) => ({ type: 'object', properties });
const kinds = { enum: ['bug', 'billing', 'other'] };
const risks = { enum: ['low', 'high'] };

test.each([
  ['the one enum', { schema: object({ kind: kinds, urgent: { type: 'boolean' } }) }, '/kind'],
  ['a bare label', { schema: { type: 'string', ...kinds }, format: 'text' }, ''],
  [
    'an enum in a list',
    { schema: object({ rows: { type: 'array', items: object({ kind: kinds }) } }) },
    '/rows/*/kind',
  ],
  ['nothing, of two enums', { schema: object({ kind: kinds, risk: risks }) }, undefined],
  ['the pointer in `label`', { schema: object({ kind: kinds, risk: risks }), label: '/risk' }, '/risk'],
  [
    'the enum that is not the severity',
    { schema: object({ kind: kinds, risk: risks }), severity: { at: '/risk', levels: risks.enum } },
    '/kind',
  ],
])('the label is %s', (_name, spec, pointer) => {
  expect(compileContract(spec as any).label?.pointer).toBe(pointer);
});

test('a label that the schema lacks is a mistake', () => {
  expect(() => compileContract({ schema: object({ kind: kinds }), label: '/knid' })).toThrow('has no "knid"');
});

test('many values, and values that the schema does not list, share eight groups', () => {
  const codes = Array.from({ length: 100 }, (_, index) => `code-${index}`);
  for (const kind of [{ enum: codes }, { type: 'string' }]) {
    const label = compileContract({ schema: object({ kind }), label: '/kind' }).label!;
    expect([...new Set(codes.map((code) => label.groupOf({ kind: code })))].sort()).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
    expect(label.groupOf({})).toBeUndefined();
  }
});

const review = watched({ name: 'review', contract: preset('review').contract } as any)!;
const repeat = (times: number, own: number, delivered: number): SamplePair[] =>
  Array(times).fill([own < 0 ? { valid: false } : { valid: true, level: own }, { valid: true, level: delivered }]);

test.each([
  ['it agrees', 1, [...repeat(15, 1, 1), ...repeat(15, 0, 0)], undefined],
  ['it is too short', 1, repeat(29, 1, 1), 'and it takes 30'],
  ['every request was harmless', 1, repeat(100, 0, 0), 'too few to tell'],
  ['its findings are rare, and older pairs have them', 1, [...repeat(8, 1, 1), ...repeat(90, 0, 0)], undefined],
  ['it finds half', 1, [...repeat(15, 1, 1), ...repeat(15, 0, 1)], '15 were rated medium or above, against 30'],
  ['it finds half, as it always did', 0.5, [...repeat(15, 1, 1), ...repeat(15, 0, 1)], undefined],
  ['it has been mended since', 1, [...repeat(40, 0, 1), ...repeat(30, 1, 1)], undefined],
  ['it now fails another way', 1, repeat(30, 1, 2), '0 were rated high'],
  ['it now breaks the contract', 1, [...repeat(20, 1, 1), ...repeat(10, -1, 0)], '20 kept the contract'],
])('an unheard sample is judged when %s', (_name, share, pairs, objection) => {
  const failed = { evidenceId: review.id, test: 1, usualShares: [1, share, share] };
  expect(judgeSample(review, { failed }, pairs).objection).toEqual(objection && expect.stringContaining(objection));
});
