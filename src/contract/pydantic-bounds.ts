import type { Ajv } from 'ajv';

/** A number, a decimal in a string, or a date, with no offset taken as UTC. NaN for anything else. */
function magnitude(value: unknown): number {
  if (typeof value !== 'string') return typeof value === 'number' ? value : Number.NaN;
  if (/^\d{4}-\d\d-\d\d/.test(value))
    return Date.parse(/:\d\d(?:\.\d+)?$/.test(value) && !/[+-]\d\d:\d\d$/.test(value) ? `${value}Z` : value);
  return value.trim() === '' ? Number.NaN : Number(value);
}

const TOLERANCE = 1e-9;

const BOUNDS: Record<string, [wording: string, holds: (value: number, bound: number) => boolean]> = {
  ge: ['>=', (value, bound) => value >= bound],
  gt: ['>', (value, bound) => value > bound],
  le: ['<=', (value, bound) => value <= bound],
  lt: ['<', (value, bound) => value < bound],
  multiple_of: ['a multiple of', (value, bound) => Math.abs(value / bound - Math.round(value / bound)) < TOLERANCE],
};

/** pydantic exports a bound under its own name where it follows a validator or applies to a union. */
export function addPydanticBounds(ajv: Ajv): void {
  for (const [keyword, [wording, holds]] of Object.entries(BOUNDS)) {
    ajv.addKeyword({
      keyword,
      type: ['number', 'string'],
      errors: false,
      error: { message: ({ schema }) => `must be ${wording} ${schema}` },
      compile(written: unknown) {
        const bound = magnitude(written);
        if (Number.isNaN(bound))
          throw new Error(`${keyword} is ${JSON.stringify(written)}; expected a number or a date`);
        return (value: unknown) => holds(magnitude(value), bound);
      },
    });
  }
}

/** On a union, pydantic exports `min_length` as `minLength`, though it bounds a list or a map too. Changes `parts`. */
export function extendUnionLengths(parts: Record<string, unknown>[]): void {
  for (const part of parts.filter(({ anyOf }) => Array.isArray(anyOf))) {
    for (const end of ['min', 'max']) {
      const length = part[`${end}Length`];
      if (typeof length !== 'number') continue;
      part[`${end}Items`] ??= length;
      part[`${end}Properties`] ??= length;
    }
  }
}
