import { decodeFragment, parsePointer, valueAt } from '../../../contract/pointer.ts';
import { listOf } from '../../../json/access.ts';
import { isObject } from '../../../json/object.ts';

type Schema = Record<string, unknown>;

export interface Member {
  key: string;
  required: boolean;
  /** Lazy, since a schema may contain itself. */
  shape(): Shape;
}

type Kind =
  | { kind: 'choice'; options: unknown[] }
  | { kind: 'text'; minLength: number }
  | { kind: 'number'; whole: boolean; min: number | undefined; max: number | undefined }
  | { kind: 'object'; members: Member[] }
  | { kind: 'list'; item(): Shape }
  /** What no control fits is typed as JSON. */
  | { kind: 'json' };

/** The control for one place in a schema. It only guides: the gateway judges the answer. */
export type Shape = Kind & { nullable: boolean; description: string | undefined };

/** A longer chain of `$ref`s is a loop. */
const MAX_HOPS = 16;
/** Of several allowed types, the first of these gets the control. */
const TYPES = ['array', 'object', 'number', 'integer', 'string', 'boolean'];

const mapOf = (value: unknown): Schema => (isObject(value) ? value : {});
const numberOf = (value: unknown): number | undefined => (typeof value === 'number' ? value : undefined);

function named(node: unknown, ref: string): unknown {
  if (typeof node !== 'object' || node === null) return undefined;
  const { $id, $anchor } = node as Schema;
  if ($id === ref || `#${$anchor}` === ref) return node;
  for (const child of Object.values(node)) {
    const found = named(child, ref);
    if (found) return found;
  }
  return undefined;
}

function follow(ref: string, root: unknown): unknown {
  if (ref !== '#' && !ref.startsWith('#/')) return named(root, ref);
  return valueAt(root, parsePointer(decodeFragment(ref.slice(1))) ?? []);
}

/** One schema that says what this one, its `$ref` and its `allOf` say. */
function flatten(schema: unknown, root: unknown, hops: number, seen = new Set<unknown>()): Schema {
  // A client's schema may reach the same part by exponentially many paths.
  if (hops > MAX_HOPS || seen.has(schema)) return {};
  seen.add(schema);
  const { $ref, allOf, ...own } = mapOf(schema);
  const others = [...(typeof $ref === 'string' ? [follow($ref, root)] : []), ...listOf(allOf)];
  const merged: Schema = {};
  const properties = new Map<string, unknown>();
  const required: unknown[] = [];
  for (const part of [...others.map((each) => flatten(each, root, hops + 1, seen)), own]) {
    Object.assign(merged, part);
    required.push(...listOf(part.required));
    for (const [key, rule] of Object.entries(mapOf(part.properties)))
      properties.set(key, properties.has(key) ? { allOf: [properties.get(key), rule] } : rule);
  }
  return { ...merged, required, properties: Object.fromEntries(properties) };
}

function optionsOf(schema: Schema): unknown[] | undefined {
  if ('const' in schema) return [schema.const];
  if (Array.isArray(schema.enum)) return schema.enum;
  return schema.type === 'null' ? [null] : undefined;
}

function kindOf(schema: Schema, root: unknown): Kind {
  const options = optionsOf(schema);
  if (options) return { kind: 'choice', options };
  const members = Object.entries(mapOf(schema.properties)).map(([key, rule]) => ({
    key,
    required: listOf(schema.required).includes(key),
    shape: () => shapeOf(rule, root),
  }));
  const implied = members.length > 0 ? 'object' : schema.items && 'array';
  const type = TYPES.find((each) => [schema.type ?? implied].flat().includes(each));
  switch (type) {
    case 'array':
      if (schema.prefixItems || Array.isArray(schema.items)) return { kind: 'json' };
      return { kind: 'list', item: () => shapeOf(schema.items, root) };
    case 'object':
      return members.length > 0 ? { kind: 'object', members } : { kind: 'json' };
    case 'number':
    case 'integer':
      return {
        kind: 'number',
        whole: type === 'integer',
        min: numberOf(schema.minimum),
        max: numberOf(schema.maximum),
      };
    case 'string':
      return { kind: 'text', minLength: numberOf(schema.minLength) ?? 0 };
    case 'boolean':
      return { kind: 'choice', options: [true, false] };
    default:
      return { kind: 'json' };
  }
}

export function shapeOf(schema: unknown, root: unknown = schema, hops = 0): Shape {
  const { anyOf, oneOf, ...own } = flatten(schema, root, hops);
  const description = typeof own.description === 'string' ? own.description : undefined;
  const branches = listOf(anyOf ?? oneOf).map((each) => flatten(each, root, hops + 1));
  const options = branches.map(optionsOf);
  if (branches.length > 0 && options.every(Boolean))
    return { kind: 'choice', options: options.flat(), nullable: false, description };
  const real = branches.filter(({ type }) => type !== 'null');
  if (real.length === 1) {
    const only = shapeOf({ allOf: [real[0], own] }, root, hops + 1);
    return { ...only, nullable: only.nullable || branches.length > 1 };
  }
  const kind = kindOf(own, root);
  const mayBeNull = own.nullable === true || [own.type].flat().includes('null');
  return { ...kind, description, nullable: mayBeNull && !optionsOf(own) };
}
