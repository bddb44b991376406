import type { TSchema } from '@sinclair/typebox';
import { isObject } from '../json/object.ts';
import { PUBLIC } from '../json/shapes.ts';

export const HIDDEN = '(hidden)';

/** Fields whose strings come from the configuration, or are the gateway's own ids. */
const NAMES = new Set(
  `id endpoint next olderRuns model models provider route routes client by fixture severity floor ceiling levels`.split(
    ' ',
  ),
);

const formsOf = (schema: TSchema): TSchema[] => (schema.anyOf ?? schema.allOf)?.flatMap(formsOf) ?? [schema];

const schemasAt = (forms: TSchema[], key: string): TSchema[] =>
  forms.flatMap((form) => form.properties?.[key] ?? Object.values(form.patternProperties ?? {}));

function mask(value: unknown, schemas: TSchema[], field: string): unknown {
  if (value === null || value === undefined || schemas.some((schema) => PUBLIC in schema)) return value;
  const forms = schemas.flatMap(formsOf);
  const typed = (...types: string[]): TSchema[] => forms.filter(({ type }) => types.includes(type));
  if (typeof value === 'string') {
    const isSafe = (form: TSchema): boolean => NAMES.has(field) || form.const === value || PUBLIC in form;
    return typed('string').some(isSafe) ? value : HIDDEN;
  }
  if (Array.isArray(value)) {
    const items = typed('array').flatMap((form) => form.items);
    return items.length > 0 ? value.map((item) => mask(item, items, field)) : HIDDEN;
  }
  if (!isObject(value)) return typed('number', 'integer', 'boolean').length > 0 ? value : HIDDEN;
  if (typed('object').length === 0) return HIDDEN;
  const fields = Object.entries(value).flatMap(([key, inner]) => {
    const described = schemasAt(forms, key);
    return described.length > 0 ? [[key, mask(inner, described, key)]] : [];
  });
  return Object.fromEntries(fields);
}

/**
 * An answer as a viewer gets it. Only what its schema shows to be a count, a time, a fixed word or a name stays, so a
 * field that is added later is hidden until someone marks it `Public`.
 */
export function withoutText(answer: unknown, schema: TSchema | undefined): unknown {
  return mask(answer, schema ? [schema] : [], '');
}
