import { isObject } from '../../json/object.ts';
import type { Meter } from './node.ts';

const STEPS_TO_SPELL = 4;

/** A text that two values share exactly when JSON Schema calls them equal. */
function spell(value: unknown, meter?: Meter): string {
  const text = spellParts(value, meter);
  meter?.spend(STEPS_TO_SPELL + (text.length >> 5));
  return text;
}

function spellParts(value: unknown, meter?: Meter): string {
  if (Array.isArray(value)) return `[${value.map((item) => spell(item, meter)).join()}]`;
  if (!isObject(value)) return typeof value === 'string' ? JSON.stringify(value) : String(value);
  const members = Object.keys(value).map((key) => `${spell(key, meter)}:${spell(value[key], meter)}`);
  return `{${members.sort().join()}}`;
}

const isCompound = (value: unknown): boolean => typeof value === 'object' && value !== null;

export function among(allowed: unknown[]): (value: unknown, meter: Meter) => boolean {
  const scalars = new Set(allowed);
  const compounds = new Set(allowed.filter(isCompound).map((value) => spell(value)));
  return (value, meter) =>
    isCompound(value) ? compounds.size > 0 && compounds.has(spell(value, meter)) : scalars.has(value);
}

export const areDistinct = (items: unknown[], meter: Meter): boolean =>
  new Set(items.map((item) => spell(item, meter))).size === items.length;
