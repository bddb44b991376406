import fc from 'fast-check';
import { expect, it } from 'vitest';
import { compileContract } from '../../src/contract/compile.ts';
import { outcome, seeded } from './replies.ts';

const verdict = (schema: object, reply: string) => outcome(compileContract({ schema: { ...schema } }), reply);
const UNIQUE = { type: 'array', uniqueItems: true };

it.each(['constructor', 'valueOf', 'toString', '__proto__'])('objects with the key %s are compared as JSON', (key) => {
  const [one, other] = [`{"${key}":{"a":1}}`, `{"${key}":{"a":2}}`];
  const value = JSON.parse(one);
  expect([verdict(UNIQUE, `[${one},${one}]`), verdict(UNIQUE, `[${one},${other}]`)]).toEqual(['uniqueItems', 'pass']);
  for (const schema of [{ const: value }, { enum: ['a', value] }]) {
    expect([verdict(schema, one), verdict(schema, other)]).toEqual(['pass', 'enum']);
    expect(verdict({ not: schema }, one)).toBe('not');
  }
});

it.each([
  ['[{"a":1,"b":2},{"b":2,"a":1.0}]', 'uniqueItems'],
  ['[[0],[-0]]', 'uniqueItems'],
  ['[1,"1",[1],"[1]",null,"null",1e999,{},[],["a","b"],["a,b"]]', 'pass'],
])('under uniqueItems, %s is %s', (reply, expected) => {
  expect(verdict(UNIQUE, reply)).toBe(expected);
  expect(verdict({ ...UNIQUE, uniqueItems: false }, reply)).toBe('pass');
});

it('finds any value that a list repeats', () => {
  const contract = compileContract({ schema: UNIQUE });
  const property = fc.property(fc.json({ maxDepth: 3 }), (json) => {
    expect(outcome(contract, `[${json},[${json}]]`)).toBe('pass');
    expect(outcome(contract, `[${json},[${json}],${json}]`)).toBe('uniqueItems');
  });
  fc.assert(property, seeded);
});
