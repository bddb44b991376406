import { ContractError } from './error.ts';
import { matchesOf, valueAt } from './pointer.ts';
import { listedValues, locate, mayHold, type SchemaLocation } from './schema-path.ts';
import type { SeveritySpec, Values } from './spec.ts';
import type { Violation } from './types.ts';
import { placeOf, quote, violation } from './violations.ts';

export interface Scale {
  /** Lowest first. */
  levels: string[];
  /** An index into `levels`. It means nothing if violations were added. */
  rank(value: unknown, violations: Violation[]): number;
}

type Schema = Record<string, unknown>;
type Level = [name: string, values: Values | 'any'];

/** A runaway reply can have one in each of thousands of findings. */
const MAX_VIOLATIONS = 1000;

const LEVELS = ['severity', 'levels'];

function covers(values: Values, value: unknown): boolean {
  if (Array.isArray(values)) return (values as unknown[]).includes(value);
  const { min = -Infinity, above = -Infinity, max = Infinity } = values;
  return typeof value === 'number' && value >= min && value > above && value <= max;
}

function checkValues(values: Values, place: SchemaLocation, path: string[]): void {
  if (!Array.isArray(values)) {
    if (!covers(values, values.max ?? Infinity)) throw new ContractError(path, 'the range holds no number');
    return;
  }
  if (values.length > 0 && !values.some((value) => mayHold(place, value))) {
    throw new ContractError(path, `the schema never allows ${quote(values)} at "${place.pointer}"`);
  }
}

function levelsOf({ levels }: SeveritySpec): Level[] {
  if (Array.isArray(levels)) return levels.map((value) => [String(value), [value]]);
  // JavaScript sorts such keys, which would turn an inverted scale upside down.
  const numeric = Object.keys(levels).find((name) => /^\d+$/.test(name));
  if (numeric === undefined) return Object.entries(levels);
  throw new ContractError(
    [...LEVELS, numeric],
    'a level in a map cannot be named by a number; use a word, or a list such as [3, 2, 1]',
  );
}

function checkLevels(levels: Level[], at: SchemaLocation): void {
  if (levels.length < 2) throw new ContractError(LEVELS, 'a scale needs two levels or more');
  const seen = new Set<unknown>();
  for (const [index, [name, values]] of levels.entries()) {
    const path = [...LEVELS, name];
    if (values === 'any') {
      if (index === 0) throw new ContractError(path, 'the lowest level cannot be `any`: an unknown value is never low');
      if (levels.findIndex(([, other]) => other === 'any') < index) {
        throw new ContractError(path, 'only one level can be `any`');
      }
      continue;
    }
    checkValues(values, at, path);
    if (!Array.isArray(values)) continue;
    if (index > 0 && values.length === 0) throw new ContractError(path, 'only the lowest level can have no values');
    for (const value of values) {
      if (seen.has(value)) throw new ContractError(path, `${quote(value)} is listed twice`);
      seen.add(value);
    }
  }
}

/** The part of a pointer up to its last `*`: the list that it ranges over. */
const listPart = ({ steps }: SchemaLocation): string[] => steps.slice(0, steps.lastIndexOf('*') + 1);

function filtersOf(spec: SeveritySpec, schema: Schema, at: SchemaLocation): [SchemaLocation, Values][] {
  return Object.entries(spec.where ?? {}).map(([pointer, values]) => {
    const path = ['severity', 'where', pointer];
    const place = locate(schema, pointer, path);
    if (listPart(place).some((step, depth) => step !== at.steps[depth])) {
      throw new ContractError(path, `its * must range over the same list as ${at.pointer}`);
    }
    if (Array.isArray(values) && values.length === 0)
      throw new ContractError(path, 'an empty list hides every finding');
    checkValues(values, place, path);
    return [place, values];
  });
}

const missing = ({ pointer }: SchemaLocation): Violation =>
  violation('missing', pointer, `${placeOf(pointer)} is missing, so the severity is unknown.`);

export function compileScale(spec: SeveritySpec, schema: Schema): Scale {
  const at = locate(schema, spec.at, ['severity', 'at']);
  const levels = levelsOf(spec);
  checkLevels(levels, at);
  const filters = filtersOf(spec, schema, at);
  const otherwise = levels.findIndex(([, values]) => values === 'any');

  /** Where ranges meet, the higher level has the value. -1 if none has it. */
  const levelOf = (value: unknown): number => {
    const level = levels.findLastIndex(([, values]) => values !== 'any' && covers(values, value));
    return level < 0 ? otherwise : level;
  };

  const uncovered = listedValues(at)?.find((value) => value !== null && levelOf(value) < 0);
  if (uncovered !== undefined) {
    throw new ContractError(LEVELS, `the schema allows ${quote(uncovered)} at "${at.pointer}", but no level has it`);
  }

  const isShown = (root: unknown, keys: readonly string[], violations: Violation[]): boolean => {
    let shown = true;
    for (const [place, values] of filters) {
      const value = valueAt(root, place.steps, keys);
      if (covers(values, value)) continue;
      shown = false;
      // A value that the filter cannot compare must not pass for a finding under the cut.
      if (value === undefined || value === null) violations.push(missing(place));
      else if (!(Array.isArray(values) ? values : [0]).some((each) => typeof each === typeof value)) {
        violations.push(
          violation(
            'type',
            place.pointer,
            `${placeOf(place.pointer)} is ${quote(value)}, which is not of the filter's type.`,
          ),
        );
      }
    }
    return shown;
  };

  return {
    levels: levels.map(([name]) => name),
    rank(root, violations) {
      let worst = 0;
      const enough = violations.length + MAX_VIOLATIONS;
      for (const { value, keys } of matchesOf(root, at.steps)) {
        if (violations.length >= enough) break;
        const level = levelOf(value);
        if (value === undefined) violations.push(missing(at));
        else if (level < 0) {
          violations.push(
            violation('level', at.pointer, `${placeOf(at.pointer)} is ${quote(value)}, which no level has.`),
          );
        } else if (isShown(root, keys, violations)) worst = Math.max(worst, level);
      }
      return worst;
    },
  };
}

/** The most severe of a reply's answers, and of equals the first. */
export function highest<T extends { level: number | undefined }>(answers: readonly T[]): T | undefined {
  let worst = answers[0];
  for (const answer of answers) if ((answer.level ?? 0) > (worst?.level ?? 0)) worst = answer;
  return worst;
}
