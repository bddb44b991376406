import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Budget } from '../../src/contract/schema/budget.ts';
import { declaredSchema } from '../../src/contract/schema/declared.ts';
import { list, object, seeded } from './replies.ts';

function check(schema: any, value: unknown): string {
  const compiled = declaredSchema(schema);
  if (compiled.kind === 'unusable') return compiled.code;
  return compiled.validate(value, new Budget())?.[0]?.code ?? 'pass';
}

const many = (length: number, make: (index: number) => any) => Array.from({ length }, (_, index) => make(index));
const DECIMAL = '^(?!^[-+.]*$)[+-]?0*\\d*\\.?\\d*$';

it.each([
  [
    { $schema: 'https://example.com/draft-99', type: 'string', format: 'iban', 'x-y': 1, shiny: true, $async: true },
    'a',
    1,
    'type',
  ],
  [
    { $schema: 'http://json-schema.org/draft-04/schema#', minimum: 1, exclusiveMinimum: true },
    2,
    1,
    'exclusiveMinimum',
  ],
  [
    { type: 'OBJECT', properties: { a: { type: 'STRING', enum: ['x'], nullable: true } } },
    { a: null },
    { a: 1 },
    'type:a',
  ],
  [
    { type: 'dict', required: ['a'], properties: { a: { required: true, maxLength: 'x' } } },
    { a: 'b' },
    {},
    'missing:a',
  ],
  [{ items: [{ type: 'string' }], additionalItems: false }, ['a'], ['a', 1], 'additionalItems'],
  [{ $id: 'Node', properties: { next: { $ref: 'Node' } }, type: 'object' }, { next: {} }, { next: 1 }, 'type:next'],
  [{ $ref: '#/$defs/50% a~1b', $defs: { '50% a/b': { const: 1 } } }, 1, 2, 'enum'],
  [{ items: { $ref: '#leaf' }, $defs: { a: { $anchor: 'leaf', const: 1 } } }, [1], [2], 'enum:*'],
  [{ $dynamicAnchor: 'node', type: 'array', items: { $dynamicRef: '#node' } }, [[]], [1], 'type:*'],
  [{ allOf: [object({ a: true })], unevaluatedProperties: false }, { a: 1 }, { b: 1 }, 'extra:b'],
  [{ anyOf: [{ prefixItems: [true] }], unevaluatedItems: false }, [1], [1, 2], 'unevaluatedItems'],
  [{ required: ['constructor'], properties: { toString: false } }, { constructor: 1 }, {}, 'missing:constructor'],
  [{ format: 'date', formatMinimum: '2027-01-01' }, '2027-01-02', '2026-12-31', 'formatMinimum'],
  [{ pattern: DECIMAL }, '-1.50', '-.', 'pattern'],
  [{ pattern: '^(a+)+$' }, 'aaa', `${'a'.repeat(5000)}!`, 'pattern'],
  [{ pattern: '^(?=a)(a+)+$' }, 'aaa', `${'a'.repeat(60)}!`, 'too_complex'],
  [{ anyOf: [{ type: 'string' }, { $ref: '#' }] }, 'a', 1, 'too_complex'],
])('applies %j', (schema, good, bad, code) => {
  expect([check(schema, good), check(schema, bad), check(schema, good)]).toEqual(['pass', code, 'pass']);
});

it.each([
  ['a remote reference', { $ref: 'http://127.0.0.1:1/schema.json' }, 'invalid_schema'],
  ['a reference to nothing', { items: { $ref: '#/$defs/gone' } }, 'invalid_schema'],
  ['a pattern that is none', { patternProperties: { '(': true } }, 'invalid_schema'],
  ['a long pattern that backtracks', { pattern: `(?=a)${'a'.repeat(1024)}` }, 'invalid_schema'],
  ['a very long pattern', { pattern: 'a'.repeat(4097) }, 'schema_too_large'],
  ['too many characters', { description: 'a'.repeat(262_144) }, 'schema_too_large'],
  ['too many objects', { allOf: many(10_000, () => ({})) }, 'schema_too_large'],
])('refuses a schema with %s', (_what, schema, code) => {
  expect(check(schema, 'a')).toBe(code);
});

it('compiles a schema once', () => {
  expect(declaredSchema(list({ type: 'string' }))).toBe(declaredSchema(list({ type: 'string' })));
});

it('takes no exponential time on a recursive union, or on references that double', () => {
  const node = (kind) => object({ of: list({ $ref: '#' }), kind: { const: kind } });
  const tree = (leaf) => many(30, String).reduce((inner) => ({ of: [inner], kind: 'not' }), leaf);
  const union = { oneOf: ['and', 'or', 'not'].map(node) };
  expect(check(union, tree({ kind: 'or' }))).toBe('pass');
  expect(check(union, tree({ kind: 'xor' }))).toMatch(/^enum:of/);
  const doubling = many(100, (index) => ({ allOf: many(2, () => ({ $ref: `#/$defs/${index + 1}` })) }));
  const chain = { $ref: '#/$defs/0', $defs: { ...doubling, 100: { type: 'string' } } };
  expect([check(chain, 'a'), check(chain, 1)]).toEqual(['pass', 'type']);
});

it('gives up on a reply that would take too many steps', () => {
  const schema = list({ allOf: many(1000, () => ({ minimum: 0 })) });
  expect([check(schema, many(100, Number)), check(schema, many(1000, Number))]).toEqual(['pass', 'too_complex']);
});

it('agrees with Ajv on random schemas and values', () => {
  const key = fc.constantFrom('a', 'b', 'ab');
  const small = fc.integer({ min: 0, max: 3 });
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(null, true, 0, 1, 1.5, 3, '', 'a', 'ab', '😀'),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(key, tie('value'), { noNullPrototype: true }),
    ),
  }));
  const { schema } = fc.letrec((tie) => {
    const inner = tie('schema');
    const some = fc.array(inner, { minLength: 1, maxLength: 2 });
    const each = (names: string, given) => names.split(' ').map((name) => fc.record({ [name]: given }));
    const assertion = fc.oneof(
      ...each('type', fc.constantFrom('string', 'integer', 'number', 'array', 'object', ['null', 'boolean'])),
      ...each('minimum exclusiveMaximum minLength maxLength minItems maxItems minProperties maxProperties', small),
      ...each('const', value),
      ...each('enum', fc.array(value, { minLength: 1, maxLength: 3 })),
      ...each('required', fc.uniqueArray(key)),
      ...each('dependentRequired', fc.dictionary(key, fc.uniqueArray(key))),
      fc.constantFrom({ uniqueItems: true }, { pattern: 'b$' }, { multipleOf: 1.5 }),
    );
    const applicator = fc.oneof(
      ...each('not items propertyNames additionalProperties', inner),
      ...each('anyOf oneOf allOf prefixItems', some),
      ...each('properties patternProperties dependentSchemas', fc.dictionary(key, inner, { maxKeys: 2 })),
      fc
        .tuple(inner, inner, inner)
        .map((parts) => Object.fromEntries(['if', 'then', 'else'].map((name, at) => [name, parts[at]]))),
    );
    const merged = fc.array(fc.oneof(assertion, applicator), { minLength: 1, maxLength: 3 });
    return {
      schema: fc.oneof({ maxDepth: 2 }, fc.oneof(assertion, fc.boolean()), {
        arbitrary: merged.map((parts) => Object.assign({}, ...parts)),
        weight: 4,
      }),
    };
  });
  const ajv = new Ajv2020({ strict: false, validateSchema: false, allErrors: true });
  const property = fc.property(schema, fc.array(value, { minLength: 20 }), (given, values) => {
    const root = JSON.parse(JSON.stringify({ allOf: [given] }));
    const validate = ajv.compile(root);
    expect(values.map((each) => check(root, each) === 'pass')).toEqual(values.map((each) => validate(each)));
  });
  fc.assert(property, seeded);
});
