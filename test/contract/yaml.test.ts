import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compileContract } from '../../src/contract/compile.ts';
import { judged, outcome, said, seeded } from './replies.ts';

const contract = compileContract({ schema: {}, format: 'yaml' });
const read = (reply) => judged(contract, [said(reply)]).answers?.[0].value;

describe('YAML replies', () => {
  // Each value is what PyYAML 6's safe_load gives for the delivered text.
  it.each([
    ['a: No\nb: on\nc: y\nd: "No"\ne: ~\nf:', { a: false, b: true, c: 'y', d: 'No', e: null, f: null }],
    ['- 12\n- -1.5\n- 1.0e+3\n- 1.2.3\n- 3 files', [12, -1.5, 1000, '1.2.3', '3 files']],
    ['a: |\n  one\nb: |\n  two\n', { a: 'one\n', b: 'two' }],
    ['a: |\r\n  one\r\nb: 1\r\n', { a: 'one\n', b: 1 }],
    ['\n  a: 1\n  b: 2\n', { a: 1, b: 2 }],
    ['---\na: [x, {b: c}] # note', { a: ['x', { b: 'c' }] }],
    ['```yaml\na: |\n  ```go\n  \t*p = &x\n  ```\nb: 1\n```', { a: '```go\n\t*p = &x\n```\n', b: 1 }],
    ['effort_[1-5]: 3', { 'effort_[1-5]': 3 }],
  ])('reads %j as PyYAML does', (reply, value) => {
    expect(read(reply)).toEqual(value);
  });

  it.each([
    ['a: high\n"a": low', 'duplicate:a'],
    ['a: high\n---\na: low', 'unparseable'],
    ['```yaml\na: 1\n```\n```yaml\nb: 2\n```', 'unparseable'],
    ['a: b: c', 'unparseable'],
    ['a: "open\\"', 'unparseable'],
    ["a: 'it''\nb: c'", 'unparseable'],
    ['a: "it\\"\nb: c"', 'unparseable'],
    ['# nothing', 'empty'],
  ])('reports %j as %s', (reply, code) => {
    expect(outcome(contract, reply)).toBe(code);
  });

  it.each([
    'a: &a [x, x]\nb: &b [*a, *a]\nc: [*b, *b]',
    'a: low\n<<: {a: high}',
    'a: !!python/object:os.system x',
    '%YAML 1.2\n---\na: 1',
    'a: 010',
    'a: 1e3',
    'a: 1:30',
    'a: 2027-01-02',
    'a: .nan',
    'no: 1',
    'a:\tb',
    'a: 1\nb\n  : 2',
    'a: [why?]',
    'a:\n#c\n    x\n1.5',
    '- f: |\n  \t# x\n  n: 1',
    'a: |+1\n    \nb: 1',
    'a: high # x\u2028a: low',
    'a: high # x\ra: low',
  ])('refuses %j, on which readers differ', (reply) => {
    expect(outcome(contract, reply)).toBe('ambiguous_yaml');
  });

  it.each(['[', '- ', '{a: '])('refuses deep nesting by %j', (opener) => {
    expect(outcome(contract, opener.repeat(2000))).toBe('too_deep');
  });

  it("counts tokens over all of a reply's choices", () => {
    const choice = contract.compose(Array(1500).fill('a'));
    const kinds = [1, 8].map((n) => contract.judge(Array(n).fill(choice), { requestText: () => '' }));
    expect(kinds).toMatchObject([{ kind: 'pass' }, { violations: [{ code: 'too_large' }] }]);
  });

  it('reads a map of many keys', () => {
    expect(Object.keys(read(Array.from({ length: 2500 }, (_, index) => `k${index}: 1`).join('\n')))).toHaveLength(2500);
  });

  it('reads back any value that it wrote', () => {
    const text = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.string(),
      fc.constantFrom('No', '010', '<<', '=', '\u2028', '\x85', 'a\n\tb\n'),
    );
    const scalar = fc.oneof(text, fc.integer(), fc.boolean(), fc.constantFrom(null, 0.5, 1e-7, 1e21));
    fc.assert(
      fc.property(fc.dictionary(text, fc.oneof(scalar, fc.array(scalar))), (value) => {
        expect(read(contract.compose(value).content)).toEqual(value);
      }),
      seeded,
    );
  });
});
