import type { Static, TSchema } from '@sinclair/typebox';
import { Value } from '@sinclair/typebox/value';
import { isObject } from '../json/object.ts';
import type { ConfigPath } from './config-path.ts';
import { VARIABLE_TITLE } from './fields.ts';
import { nearest, spelled, suggest } from './suggest.ts';

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  integer: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
};

/**
 * Checks a value against a schema, and gives it back with defaults filled in. A validator would stop at "matches no
 * form of the union"; this follows the form that was meant, down to the key at fault. Undefined when too little is
 * right for checking to go on.
 */
export function validate<Schema extends TSchema>(
  schema: Schema,
  value: unknown,
  place: ConfigPath,
): Static<Schema> | undefined {
  const forms = formsOf(schema);
  const fitting = forms.filter((form) => form.type === (Array.isArray(value) ? 'array' : 'object'));
  if (typeof value !== 'object' || value === null || fitting.length === 0) return validateScalar(forms, value, place);
  const form = meantForm(fitting, value, place);
  if (!form) return undefined;
  return isObject(value) ? validateMap(form, value, place) : validateList(form, value as unknown[], place);
}

function formsOf(schema: TSchema): TSchema[] {
  if (schema.title === VARIABLE_TITLE) return [];
  return schema.anyOf ? (schema.anyOf as TSchema[]).flatMap(formsOf) : [schema];
}

function meantForm(forms: TSchema[], value: object, place: ConfigPath): TSchema | undefined {
  const tags: TSchema[] = forms.map((form) => form.properties?.type);
  if (isObject(value) && tags.every((tag) => tag?.const)) {
    const type = validateScalar(tags, value.type, place.at('type'));
    return forms[tags.findIndex((tag) => tag.const === type)];
  }
  const faults = (form: TSchema): number => [...Value.Errors(form, value)].length;
  return forms.toSorted((a, b) => faults(a) - faults(b))[0];
}

function validateScalar(forms: TSchema[], value: unknown, place: ConfigPath): unknown {
  const words = forms.map((form) => form.const).filter((word) => typeof word === 'string');
  const fits = (reading: unknown): boolean => reading !== undefined && forms.some((form) => Value.Check(form, reading));
  const readings = typeof value === 'string' ? [value, spelled(value, words), plainValue(value)] : [value];
  const reading = readings.findIndex(fits);
  if (reading >= 0) return readings[reading];

  const near = typeof value === 'string' ? nearest(value, words) : undefined;
  const needsQuotes = (typeof value === 'number' || typeof value === 'boolean') && fits(String(value));
  const hint = near ? `; did you mean "${near}"?` : needsQuotes ? '; put it in quotes' : '';
  return place.addIssue(`expected ${describe(forms)}, got ${place.show(value)}${hint}`);
}

/** A variable is always text, even where it stands for a number or a flag. */
function plainValue(text: string): number | boolean | undefined {
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  return /^(true|false)$/i.test(text) ? text.toLowerCase() === 'true' : undefined;
}

function describe(forms: TSchema[]): string {
  const phrases = forms.map((form) => {
    if (form.const !== undefined) return String(form.const);
    const keys = form.required?.length > 0 ? ` with ${form.required.join(', ')}` : '';
    const pattern = form.pattern ? ` that matches ${form.pattern}` : '';
    return form.title ?? `${KINDS[form.type] ?? 'a value'}${keys}${pattern}`;
  });
  return new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(new Set(phrases));
}

function validateList(schema: TSchema, list: unknown[], place: ConfigPath): unknown[] | undefined {
  if (list.length < (schema.minItems ?? 0)) return place.expected(`a list of at least ${schema.minItems}`, list);
  const items = list.map((item, index) => validate(schema.items, item, place.at(index)));
  return items.includes(undefined) ? undefined : items;
}

/** A key that is indented too little belongs to one of its neighbours. */
function misplaced(key: string, known: Map<string, TSchema>): string | undefined {
  if (nearest(key, [...known.keys()])) return undefined;
  const owners = [...known].filter(([, inner]) =>
    formsOf(inner).some((form) => Object.hasOwn(form.properties ?? {}, key)),
  );
  return owners.length > 0 ? `it belongs under ${owners.map(([name]) => name).join(' or ')}` : undefined;
}

function validateMap(schema: TSchema, map: Record<string, unknown>, place: ConfigPath): object | undefined {
  const known = new Map<string, TSchema>(Object.entries(schema.properties ?? {}));
  const others: unknown = schema.additionalProperties ?? Object.values(schema.patternProperties ?? {})[0];
  const given = Object.keys(map).filter((key) => map[key] !== undefined);
  const least = schema.minProperties ?? 0;
  if (given.length < least) return place.addIssue(`expected a map of at least ${least}, got ${given.length}`);

  const entries: [string, unknown][] = [];
  const misspelt = new Set<string | undefined>();
  for (const key of given.filter((name) => !known.has(name))) {
    const value = map[key];
    if (place.secret && value === null) {
      // `{ apiKey:sk-1 }` and `{ sk-1 }` are both a key with no value, so the key is not printed.
      place.at(key).addIssue('this key has no value; expected "key: value", with a space after the colon', '…');
    } else if (isObject(others)) {
      entries.push([key, validate(others as TSchema, value, place.at(key))]);
    } else {
      misspelt.add(nearest(key, [...known.keys()]));
      place.at(key).addIssue(`unknown key; ${misplaced(key, known) ?? suggest(key, [...known.keys()])}`);
    }
  }
  for (const [key, inner] of known) {
    // A key whose lines are all commented out reads as null.
    const value = map[key] ?? undefined;
    const checked = value === undefined ? undefined : validate(inner, value, place.at(key));
    const required = schema.required?.includes(key);
    if (value === undefined && required && !misspelt.has(key)) {
      place.at(key).addIssue(`missing; expected ${describe(formsOf(inner))}`);
    }
    if (checked !== undefined) entries.push([key, checked]);
    // A wrong plain value gives way to its default, so that the mistakes of later checks are found in the same pass.
    else if ('default' in inner && !isObject(value)) entries.push([key, validate(inner, inner.default, place.at(key))]);
    else if (required || value !== undefined) entries.push([key, undefined]);
  }
  return entries.some(([, value]) => value === undefined) ? undefined : Object.fromEntries(entries);
}
