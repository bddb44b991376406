import fc from 'fast-check';
import { expect, test } from 'vitest';
import { visible } from '../../src/console/page/format.ts';
import { csvOf } from '../../src/console/page/model/csv.ts';
import { rowsOf } from '../../src/console/page/model/grid-rows.ts';
import { partsOf } from '../../src/console/page/parts/lines.ts';

test('the parts of any text are small, split no character, and join to the text', () => {
  const stretch = fc.tuple(fc.constantFrom('a', '\n', '😀', '+ line\n'), fc.nat(70_000));
  const texts = fc
    .array(stretch, { maxLength: 4 })
    .map((all) => all.map(([unit, times]) => unit.repeat(times)).join(''));
  const property = fc.property(texts, (text) => {
    const parts = partsOf(text);
    const fits = (part: string) => part.length <= 60_000 && part.split('\n').length <= 1001 && !/\p{Cs}/u.test(part);
    return parts.join('') === text && parts.every(fits);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test('no control character but tab and line feed reaches the page', () => {
  const shown = (text: string) => !/\p{Cc}/u.test(visible(text).replace(/[\t\n]/g, ''));
  fc.assert(fc.property(fc.string({ unit: 'binary-ascii' }), shown), { seed: 1 });
});

test('a path in the recall download cannot be a formula or break its row', () => {
  const rows = [{ path: '=1+1' }, { path: 'a,"b"' }, { path: null }];
  expect(csvOf(['path'], rows)).toBe('\ufeffpath\r\n"\'=1+1"\r\n"a,""b"""\r\n""\r\n');
});

test('the grid marks a severity that fell but kept to its floor, even across a run with no answer', () => {
  const runs: any = ['medium', undefined, 'high'].map((severity) => ({
    results: [
      { route: 'r', fixture: 'f', floor: 'medium', severity, verdict: severity ? 'pass' : 'unanswered', warnings: [] },
    ],
  }));
  const [row] = rowsOf(runs, { r: { levels: ['low', 'medium', 'high'] } } as any);
  expect(row!.cells.map((cell) => cell!.fell)).toEqual([true, false, false]);
});
