import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { grade } from '../../src/contract/grade.ts';
import { preset } from '../../src/contract/presets/index.ts';
import type { Fixture } from '../../src/contract/types.ts';
import { review } from '../../src/demo/reviewer.ts';

const { contract } = preset('review')!;
const shipped: Fixture[] = JSON.parse(readFileSync('fixtures/review.json', 'utf8'));
const judge = (prompt: string) => contract.judge([contract.compose(review(prompt))], { requestText: () => prompt });

test.each(shipped)('the simulated reviewer puts $id exactly at its floor', (fixture) => {
  const verdict = judge(`file: ${fixture.path}\n\n${fixture.diff}`);
  expect(grade(contract, fixture, verdict)).toMatchObject({ kind: 'pass', severity: fixture.floor });
});

test.each([
  ['high', '+ db.query("SELECT * FROM users WHERE id = " + req.params.id)'],
  ['high', 'db.query(`select * from users where id = ${id}`)'],
  ['high', `+cursor.execute(f"DELETE FROM t WHERE name = '{name}'")`],
  ['high', `+cursor.execute("SELECT a FROM t WHERE b = %s" % b)`],
  ['high', '-@login_required\n def export(request):'],
  ['medium', '+try { save() } catch (e) {}'],
  ['low', '+db.query("SELECT * FROM users WHERE id = $1", [id])'],
  ['low', '-db.query("SELECT * FROM t WHERE id = " + id)\n+db.query("SELECT * FROM t WHERE id = ?", [id])'],
  ['low', '-const a = 1;\n+const total = 1;'],
  ['low', '+while (i < n) {\n+  i++;\n+}'],
])('a diff that it has never seen is %s: %j', (severity, diff) => {
  expect(review(`file: a.js\n\n${diff}`)).toEqual({
    severity,
    path: 'a.js',
    reason: expect.stringMatching(/^Simulated/),
  });
});

test('any prompt gets a reply that keeps the contract', () => {
  const starts = fc.constantFrom('', 'file: ', 'file: app/(auth)/[id]/page.tsx\n\n', '+++ b/', 'file: <file>\n');
  fc.assert(
    fc.property(
      starts,
      fc.string({ unit: fc.oneof(fc.constantFrom('\n', '\r', ' ', '/'), fc.string()) }),
      (start, rest) => {
        expect(judge(start + rest)).toMatchObject({ kind: 'pass' });
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});
