import { crc32 } from 'node:zlib';
import { isObject } from '../json/object.ts';
import { formatPointer, valueAt } from './pointer.ts';
import { listedValues, locate, type SchemaLocation } from './schema-path.ts';
import type { ContractSpec } from './spec.ts';

type Schema = Record<string, unknown>;

/** The part of a reply whose mix of values is watched for drift. */
export interface Label {
  pointer: string;
  /** The values in each group; empty where the schema does not list them. */
  groups: unknown[][];
  /** Undefined for a reply that has no label. Of a list, the first item's counts, since one reply is one sample. */
  groupOf(payload: unknown): number | undefined;
}

/** Each group is a test of its own, so more values than this share groups. */
const MAX_GROUPS = 8;
const SEARCH_DEPTH = 4;
const HASHED_CHARS = 200;

/** The places in a schema that are an enum. */
function enumsIn(root: Schema, steps: string[] = []): SchemaLocation[] {
  const place = locate(root, formatPointer(steps), []);
  const values = listedValues(place) ?? [];
  if (values.filter((value) => value !== null && typeof value !== 'boolean').length > 1) return [place];
  if (steps.length === SEARCH_DEPTH) return [];
  const children = place.schemas.flatMap(({ properties, items }) => [
    ...Object.keys(isObject(properties) ? properties : {}),
    ...(isObject(items) ? ['*'] : []),
  ]);
  return [...new Set(children)].flatMap((step) => enumsIn(root, [...steps, step]));
}

function placeOf({ label, severity }: ContractSpec, schema: Schema): SchemaLocation | undefined {
  if (label !== undefined) return locate(schema, label, ['label']);
  const enums = enumsIn(schema).filter(({ pointer }) => pointer !== severity?.at);
  return enums.length === 1 ? enums[0] : undefined;
}

/** The pointer in `label`, or else the schema's one enum, the severity aside. */
export function compileLabel(spec: ContractSpec, schema: Schema): Label | undefined {
  const place = placeOf(spec, schema);
  if (!place) return undefined;
  const listed = listedValues(place);
  const texts = listed && [...new Set(listed.map((value) => JSON.stringify(value)))];
  const indexes = new Map(texts?.map((text, index) => [text, index]));
  const count = Math.min(texts?.length ?? MAX_GROUPS, MAX_GROUPS);
  const firstItems = place.steps.filter((step) => step === '*').map(() => '0');
  return {
    pointer: place.pointer,
    groups: Array.from({ length: count }, (_, group) =>
      (texts ?? []).filter((_text, index) => index % count === group).map((text) => JSON.parse(text)),
    ),
    groupOf(payload) {
      const text = JSON.stringify(valueAt(payload, place.steps, firstItems));
      return text === undefined ? undefined : (indexes.get(text) ?? crc32(text.slice(0, HASHED_CHARS))) % count;
    },
  };
}
