import { type TLiteral, type TNull, type TSchema, type TUnion, Type } from '@sinclair/typebox';

export const PUBLIC = Symbol('public');

/** Marks what no client, model or admin wrote, so that a viewer may read it. */
export function Public<T extends TSchema>(schema: T): T {
  return { ...schema, [PUBLIC]: true };
}

export const Time = Public(Type.String({ description: 'ISO 8601, in UTC' }));

export function timeOf(epochMs: number): string {
  return new Date(epochMs).toISOString();
}

export function OneOf<const T extends string>(words: readonly T[]): TUnion<TLiteral<T>[]> {
  return Type.Union(
    words.map((word) => Type.Literal(word)),
    { 'x-expected': `one of ${words.join(', ')}` },
  ) as TUnion<TLiteral<T>[]>;
}

export function OrNull<T extends TSchema>(schema: T): TUnion<[T, TNull]> {
  return Type.Union([schema, Type.Null()]);
}
