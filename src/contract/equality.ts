import type { Ajv } from 'ajv';
import { isObject } from '../json/object.ts';

/** A text that two values share exactly when JSON Schema calls them equal. */
function spell(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(spell).join()}]`;
  if (!isObject(value)) return typeof value === 'string' ? JSON.stringify(value) : String(value);
  const members = Object.keys(value).map((key) => `${JSON.stringify(key)}:${spell(value[key])}`);
  return `{${members.sort().join()}}`;
}

function among(allowed: unknown[]): (value: unknown) => boolean {
  const spellings = new Set(allowed.map(spell));
  return (value) => spellings.has(spell(value));
}

const isCompound = (value: unknown): boolean => typeof value === 'object' && value !== null;

/**
 * Replaces the keywords that compare objects. Ajv's own take a key named `constructor` for the object's class,
 * and its `uniqueItems` is quadratic. `parts` are all the objects in the schema.
 */
export function compareAsJson(ajv: Ajv, parts: Record<string, unknown>[]): void {
  ajv.removeKeyword('uniqueItems').addKeyword({
    keyword: 'uniqueItems',
    type: 'array',
    schemaType: 'boolean',
    errors: false,
    error: { message: 'must not have duplicate items' },
    validate: (unique: boolean, items: unknown[]) => !unique || new Set(items.map(spell)).size === items.length,
  });
  // For plain values, Ajv's inline `===` is right and quicker.
  if (parts.some((part) => isCompound(part.const))) {
    ajv.removeKeyword('const').addKeyword({ keyword: 'const', errors: false, compile: (value) => among([value]) });
  }
  if (parts.some((part) => Array.isArray(part.enum) && part.enum.some(isCompound))) {
    ajv.removeKeyword('enum').addKeyword({ keyword: 'enum', schemaType: 'array', errors: false, compile: among });
  }
}
