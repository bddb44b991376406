import { isMultiple } from './assertions.ts';
import type { Keyword, Schema } from './node.ts';

/** A number, a decimal in a string, or a date, with no offset taken as UTC. NaN for anything else. */
export function magnitude(value: unknown): number {
  if (typeof value !== 'string') return typeof value === 'number' ? value : Number.NaN;
  if (/^\d{4}-\d\d-\d\d/.test(value))
    return Date.parse(/:\d\d(?:\.\d+)?$/.test(value) && !/[+-]\d\d:\d\d$/.test(value) ? `${value}Z` : value);
  return value.trim() === '' ? Number.NaN : Number(value);
}

const BOUNDS: Record<string, [wording: string, holds: (value: number, bound: number) => boolean]> = {
  ge: ['>=', (value, bound) => value >= bound],
  gt: ['>', (value, bound) => value > bound],
  le: ['<=', (value, bound) => value <= bound],
  lt: ['<', (value, bound) => value < bound],
  multiple_of: ['a multiple of', isMultiple],
};

/** pydantic exports a bound under its own name where it follows a validator or applies to a union. */
export const PYDANTIC_BOUNDS: Record<string, Keyword> = Object.fromEntries(
  Object.entries(BOUNDS).map(([keyword, [wording, holds]]): [string, Keyword] => [
    keyword,
    (expected) => {
      const bound = magnitude(expected);
      if (Number.isNaN(bound)) return undefined;
      return (data, run, out) => {
        if (typeof data !== 'number' && typeof data !== 'string') return;
        run.meter.spend(String(data).length);
        if (!holds(magnitude(data), bound))
          out.push({ keyword, expected, data, rule: `must be ${wording} ${expected}` });
      };
    },
  ]),
);

/** On a union, pydantic exports `min_length` as `minLength`, though it bounds a list or a map too. */
export function withUnionLengths(schema: Schema): Schema {
  const { anyOf, minLength: min, maxLength: max } = schema;
  if (!Array.isArray(anyOf) || (min ?? max) === undefined) return schema;
  return { minItems: min, minProperties: min, maxItems: max, maxProperties: max, ...schema };
}
