import { listOf, membersOf } from '../json/access.ts';
import { isObject } from '../json/object.ts';
import { ContractError } from './error.ts';
import { formatPointer, POINTER_FORM, parsePointer, valueAt } from './pointer.ts';
import type { Schema } from './schema/node.ts';

/** A pointer of a spec, and the schemas that describe what it leads to: none if the schema leaves that open. */
export interface SchemaLocation {
  pointer: string;
  steps: string[];
  schemas: Schema[];
}

/** These schemas, with all that they refer to or combine. */
function expand(root: Schema, schemas: unknown[]): Schema[] {
  const found = new Set(schemas.filter(isObject));
  for (const schema of found) {
    const ref = typeof schema.$ref === 'string' && schema.$ref.startsWith('#') && parsePointer(schema.$ref.slice(1));
    const parts = [schema.anyOf, schema.oneOf, schema.allOf].flatMap(listOf);
    for (const part of [...parts, schema.then, schema.else, ref && valueAt(root, ref)])
      if (isObject(part)) found.add(part);
  }
  return [...found];
}

function childrenOf(schema: Schema, step: string): unknown[] {
  const others = [schema.additionalProperties, ...Object.values(membersOf(schema.patternProperties))];
  const items = [schema.items, schema.prefixItems].flat();
  if (step === '*') return [...items, ...others];
  return [valueAt(schema.properties, [step]), ...others, ...(/^\d+$/.test(step) ? items : [])];
}

/** Follows a pointer through a schema, so that a typo in it is a mistake at start-up. */
export function locate(root: Schema, pointer: string, path: string[]): SchemaLocation {
  const steps = parsePointer(pointer);
  if (!steps) throw new ContractError(path, `"${pointer}" is not ${POINTER_FORM}`);
  let schemas = expand(root, [root]);
  for (const [depth, step] of steps.entries()) {
    const children = schemas.flatMap((schema) => childrenOf(schema, step)).filter((each) => each && isObject(each));
    const keys = schemas.flatMap((schema) => Object.keys(membersOf(schema.properties)));
    const types = schemas.flatMap((schema) => schema.type ?? []);
    const open = types.length === 0 || types.includes('object') || (types.includes('array') && /^(\*|\d+)$/.test(step));
    if (children.length === 0 && !keys.includes(step) && (keys.length > 0 || !open)) {
      const has = types.includes('array') ? 'is a list; write * for its items' : `has ${keys.join(', ') || 'no keys'}`;
      const parent = formatPointer(steps.slice(0, depth)) || 'the reply';
      throw new ContractError(path, `the schema has no "${step}" for ${pointer}: ${parent} ${has}`);
    }
    schemas = expand(root, children);
  }
  return { pointer, steps, schemas };
}

/** The values that the schema lists for a place, with `enum` or `const`; undefined if it also allows others. */
export function listedValues({ schemas }: SchemaLocation): unknown[] | undefined {
  const values: unknown[] = [];
  for (const schema of schemas) {
    if ('const' in schema) values.push(schema.const);
    else if (Array.isArray(schema.enum)) values.push(...schema.enum);
    else if (schema.type === 'null') values.push(null);
    else if (schema.type === 'boolean') values.push(true, false);
    else if (schema.type !== undefined) return undefined;
  }
  return values.length > 0 ? values : undefined;
}

/** False when the schema plainly rules the value out, by its list of values or by its type. */
export function mayHold(place: SchemaLocation, value: unknown): boolean {
  const types = place.schemas
    .flatMap((schema) => schema.type ?? [])
    .map((type) => (type === 'integer' ? 'number' : type));
  return (
    listedValues(place)?.includes(value) ??
    (types.length === 0 || types.includes(value === null ? 'null' : typeof value))
  );
}
