import { isObject } from '../../json/object.ts';
import { among, areDistinct } from './equality.ts';
import { formatNamed } from './formats.ts';
import type { Evaluation, Keyword } from './node.ts';

// The keywords that test a value by itself, with no subschema.

const TYPES = new Map<unknown, (value: unknown) => boolean>([
  ['string', (value) => typeof value === 'string'],
  // JSON.parse reads 1e999 as Infinity.
  ['number', Number.isFinite],
  ['integer', Number.isInteger],
  ['boolean', (value) => typeof value === 'boolean'],
  ['null', (value) => value === null],
  ['array', Array.isArray],
  ['object', isObject],
]);

type Holds = (data: unknown, run: Evaluation) => boolean;

const asserting =
  (keyword: string, expected: unknown, holds: Holds, rule?: string): ReturnType<Keyword> =>
  (data, run, out) => {
    if (!holds(data, run)) out.push({ keyword, expected, data, rule });
  };

/** Gemini's schemas write types in capitals. A type that no draft has could be any value. */
const type: Keyword = (given) => {
  const names = [...new Set([given].flat().map((name) => (typeof name === 'string' ? name.toLowerCase() : name)))];
  const tests = names.flatMap((name) => TYPES.get(name) ?? []);
  if (tests.length === 0 || tests.length < names.length) return undefined;
  return asserting('type', names, (data) => tests.some((test) => test(data)));
};

function listing(allowed: unknown[]): ReturnType<Keyword> {
  const isAllowed = among(allowed);
  return asserting('enum', allowed, (data, run) => isAllowed(data, run.meter));
}

/** A limit on some measure of a value, which is undefined for a value of another type. */
const limiting =
  (
    keyword: string,
    measure: (data: unknown, run: Evaluation) => number | undefined,
    holds: (measured: number, limit: number) => boolean,
  ): Keyword =>
  (limit) =>
    typeof limit === 'number'
      ? asserting(keyword, limit, (data, run) => {
          const measured = measure(data, run);
          return measured === undefined || holds(measured, limit);
        })
      : undefined;

const atLeast = (value: number, limit: number): boolean => value >= limit;
const atMost = (value: number, limit: number): boolean => value <= limit;
const above = (value: number, limit: number): boolean => value > limit;
const below = (value: number, limit: number): boolean => value < limit;

const number = (data: unknown): number | undefined => (typeof data === 'number' ? data : undefined);
const itemCount = (data: unknown): number | undefined => (Array.isArray(data) ? data.length : undefined);
const keyCount = (data: unknown, run: Evaluation): number | undefined =>
  isObject(data) ? run.keysOf(data).length : undefined;

function characterCount(data: unknown, run: Evaluation): number | undefined {
  if (typeof data !== 'string') return undefined;
  run.meter.spend(data.length >> 3);
  let count = 0;
  for (let at = 0; at < data.length; count++) at += (data.codePointAt(at) as number) > 0xffff ? 2 : 1;
  return count;
}

const exclusiveMinimum = limiting('exclusiveMinimum', number, above);
const exclusiveMaximum = limiting('exclusiveMaximum', number, below);

export const isMultiple = (value: number, of: number): boolean => Math.abs(value / of - Math.round(value / of)) <= 1e-9;

const pattern: Keyword = (source, { maxLength }, builder) => {
  if (typeof source !== 'string') return undefined;
  builder.addPattern(source);
  // Such a string has failed `maxLength` already, which is how a schema bounds a pattern that backtracks.
  const longest = typeof maxLength === 'number' ? 2 * maxLength : Infinity;
  return asserting(
    'pattern',
    source,
    (data, run) => typeof data !== 'string' || data.length > longest || run.meter.matches(source, data),
  );
};

const STEPS_FOR_FORMAT = 20;

const format: Keyword = (name, _schema, { fromPydantic }) => {
  const known = formatNamed(name, fromPydantic);
  return (
    known &&
    asserting('format', name, (data, run) => {
      if (typeof data === 'string') run.meter.spend(STEPS_FOR_FORMAT + (data.length >> 2));
      return known.accepts(data);
    })
  );
};

const formatLimit =
  (keyword: string, wording: string, holds: (order: number, zero: number) => boolean): Keyword =>
  (limit, schema) => {
    const compare = formatNamed(schema.format)?.compare;
    if (!compare || typeof limit !== 'string') return undefined;
    const isWithin: Holds = (data, run) => {
      if (typeof data !== 'string') return true;
      run.meter.spend(data.length + limit.length);
      const order = compare(data, limit);
      return order === undefined || holds(order, 0);
    };
    return asserting(keyword, limit, isWithin, `must be ${wording} ${limit}`);
  };

export const FORMAT_LIMITS: Record<string, Keyword> = {
  formatMinimum: formatLimit('formatMinimum', '>=', atLeast),
  formatMaximum: formatLimit('formatMaximum', '<=', atMost),
  formatExclusiveMinimum: formatLimit('formatExclusiveMinimum', '>', above),
  formatExclusiveMaximum: formatLimit('formatExclusiveMaximum', '<', below),
};

export const required = (keys: unknown): ReturnType<Keyword> => {
  if (!Array.isArray(keys)) return undefined;
  const names = keys.filter((key) => typeof key === 'string');
  return (data, run, out) => {
    if (!isObject(data)) return;
    for (const key of names) {
      if (run.hasEnough(out)) break;
      run.meter.spend(1);
      if (!Object.hasOwn(data, key)) out.push({ keyword: 'missing', expected: keys, data, key });
    }
  };
};

export const ASSERTIONS: Record<string, Keyword> = {
  type,
  const: (value) => listing([value]),
  enum: (values) => (Array.isArray(values) ? listing(values) : undefined),
  maximum: limiting('maximum', number, atMost),
  minimum: limiting('minimum', number, atLeast),
  // In draft-04, `true` makes the other bound exclusive.
  exclusiveMaximum: (given, schema, builder) =>
    exclusiveMaximum(given === true ? schema.maximum : given, schema, builder),
  exclusiveMinimum: (given, schema, builder) =>
    exclusiveMinimum(given === true ? schema.minimum : given, schema, builder),
  multipleOf: limiting('multipleOf', number, isMultiple),
  maxLength: limiting('maxLength', characterCount, atMost),
  minLength: limiting('minLength', characterCount, atLeast),
  pattern,
  format,
  ...FORMAT_LIMITS,
  maxItems: limiting('maxItems', itemCount, atMost),
  minItems: limiting('minItems', itemCount, atLeast),
  uniqueItems: (unique) =>
    unique === true
      ? asserting('uniqueItems', true, (data, run) => !Array.isArray(data) || areDistinct(data, run.meter))
      : undefined,
  maxProperties: limiting('maxProperties', keyCount, atMost),
  minProperties: limiting('minProperties', keyCount, atLeast),
  required,
};
