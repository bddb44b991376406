import { expect, it } from 'vitest';
import { compileContract } from '../../src/contract/compile.ts';
import { preset } from '../../src/contract/presets/index.ts';
import { GOOD, object, outcome } from './replies.ts';

const grounded = compileContract({ schema: object({ path: { type: 'string' } }), grounded: ['/path'] });
const review = preset('review')!.contract;
const diffOf = (path) => `diff --git "a/${path}" "b/${path}"\n--- "a/${path}"\n+++ "b/${path}"\n@@ -1 +1 @@\n+x`;

it.each([
  ['men\\303\\272/pay.js', 'menú/pay.js'],
  ['\\346\\224\\257\\344\\273\\230 v2/Makefile', '支付 v2/Makefile'],
  ['\\360\\237\\230\\200.md', '😀.md'],
  ['a\\\\303.js', 'a\\303.js'],
])("git's %s names %s, and no other file", (written, path) => {
  const outcomes = (each) => [grounded, review].map((one) => outcome(one, { ...GOOD, path: each }, diffOf(written)));
  expect(outcomes(path)).toEqual(['pass', 'high']);
  expect(outcomes(`é${path}`)).toEqual(['ungrounded:path', 'pattern:path']);
});

it('reads no escape outside quotes', () => {
  expect(outcome(grounded, { path: 'menú' }, 'men\\303\\272')).toBe('ungrounded:path');
});
