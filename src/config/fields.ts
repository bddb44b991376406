import {
  type SchemaOptions,
  type TObject,
  type TProperties,
  type TSchema,
  type TUnsafe,
  Type,
} from '@sinclair/typebox';

// The building blocks of the file's schema. A `title` is what a mistake says was expected.

/** Lets an editor accept `${NAME}` for a value that is not text. By the time of checking it has been filled in. */
export const VARIABLE_TITLE = 'an environment variable';
const Variable = Type.String({ title: VARIABLE_TITLE, pattern: '\\$\\{.+\\}' });

function orVariable<Value>(schema: TSchema, options: SchemaOptions): TUnsafe<Value> {
  return Type.Unsafe<Value>(Type.Union([schema, Variable], options));
}

/** Optional in the file, and present once it has been checked. */
export function defaulted<Schema extends TSchema>(schema: Schema, value: unknown): Schema {
  return Type.Optional({ ...schema, default: value }) as unknown as Schema;
}

export function section<Keys extends TProperties>(description: string, keys: Keys): TObject<Keys> {
  return Type.Object(keys, { description, additionalProperties: false });
}

export function named<Schema extends TSchema>(
  description: string,
  schema: Schema,
  options: SchemaOptions = {},
): TUnsafe<Record<string, Schema['static']>> {
  return Type.Unsafe(Type.Object({}, { description, additionalProperties: schema, ...options }));
}

export function text(description: string): TUnsafe<string> {
  return Type.Unsafe(Type.String({ description, minLength: 1 }));
}

export function flag(description: string): TUnsafe<boolean> {
  return orVariable(Type.Boolean(), { description });
}

export function whole(description: string, minimum: number, maximum: number = 1_000_000_000): TUnsafe<number> {
  const title = `a whole number from ${minimum} to ${maximum}`;
  return orVariable(Type.Integer({ title, minimum, maximum }), { description });
}

export function amount(description: string): TUnsafe<number> {
  return orVariable(Type.Number({ title: 'a number, 0 or more', minimum: 0 }), { description });
}

export function share(description: string): TUnsafe<number> {
  const title = 'a number from 0 to 1, such as 0.1 for a tenth';
  return orVariable(Type.Number({ title, minimum: 0, maximum: 1 }), { description });
}

export function oneOf<const Word extends string>(description: string, words: readonly Word[]): TUnsafe<Word> {
  return orVariable(Type.Union(words.map((word) => Type.Literal(word))), { description });
}

export function duration(description: string, value: string): TUnsafe<string> {
  const title = 'a duration with a unit (ms, s, m, h or d), such as 30s';
  const pattern = '^\\d{1,12}(\\.\\d{1,6})? ?(ms|s|m|h|d)$';
  return defaulted(orVariable(Type.String({ title, pattern }), { description }), value);
}

export function size(description: string, value: string): TUnsafe<string | number> {
  const title = 'a size such as 512KB, 16MB or 1GB, or a number of bytes';
  const pattern = '^\\d{1,12}(\\.\\d{1,6})? ?[KkMmGg][Bb]$';
  const forms = Type.Union([Type.String({ title, pattern }), Type.Integer({ title, minimum: 1 })]);
  return defaulted(orVariable(forms, { description }), value);
}
