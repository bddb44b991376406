import { LRUCache } from 'lru-cache';
import { ContractError } from '../error.ts';
import type { Binding } from '../types.ts';
import { Budget, UnusablePattern } from './budget.ts';
import { SchemaGraph } from './graph.ts';
import { type Schema, TooComplex } from './node.ts';
import { failingClosed, type Validate, violationsOf } from './validate.ts';

// A schema that a request declares is input: nothing in it may take long, and nothing is refused for being unknown.

const LIMITS = { characters: 262_144, objects: 10_000, patternLength: 4096 };

type Unusable = Extract<Binding, { kind: 'unusable' }>;
export type DeclaredSchema = { kind: 'usable'; validate: Validate } | Unusable;

const tooLarge = (problem: string): Unusable => ({
  kind: 'unusable',
  code: 'schema_too_large',
  message: `The request's schema has ${problem}.`,
});

const invalid = (problem: string): Unusable => ({
  kind: 'unusable',
  code: 'invalid_schema',
  message: `No reply could be checked against the request's schema: ${problem}.`,
});

function countObjects(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  let count = Array.isArray(value) ? 0 : 1;
  for (const inner of Object.values(value)) count += countObjects(inner);
  return count;
}

/** Compiles the patterns, so that one that cannot be used is known before a model is asked. */
function checkPatterns(sources: string[], budget: Budget): Unusable | undefined {
  if (sources.some(({ length }) => length > LIMITS.patternLength)) {
    return tooLarge(`a pattern of more than ${LIMITS.patternLength} characters`);
  }
  try {
    budget.run(() => sources.map((source) => budget.matches(source, '')));
  } catch (error) {
    if (error instanceof UnusablePattern) return invalid(error.message);
    // The rest are compiled when a reply needs them.
    if (!(error instanceof TooComplex)) throw error;
  }
  return undefined;
}

function compile(schema: Schema, budget = new Budget()): DeclaredSchema {
  if (countObjects(schema) > LIMITS.objects) return tooLarge(`more than ${LIMITS.objects} objects`);
  try {
    const { root, patterns } = new SchemaGraph(schema);
    const validate = failingClosed((value, left) => left.run(() => violationsOf(root, value, left)));
    return checkPatterns([...patterns], budget) ?? { kind: 'usable', validate };
  } catch (error) {
    if (error instanceof ContractError) return invalid(error.message);
    throw error;
  }
}

/** By the schema's text. A compiled schema takes some tens of bytes for each character. */
const compiled = new LRUCache<string, DeclaredSchema>({
  max: 2000,
  maxSize: 4 * LIMITS.characters,
  sizeCalculation: (_schema, text) => text.length,
});

/** Compiling takes about as long as this many steps for each character. */
const STEPS_TO_COMPILE = 3;

/** With a `budget`, a schema that is new is paid for from it, which may throw `TooComplex`. */
export function declaredSchema(schema: Schema, budget?: Budget): DeclaredSchema {
  const text = JSON.stringify(schema);
  budget?.spend(text.length >> 3);
  if (text.length > LIMITS.characters) return tooLarge(`more than ${LIMITS.characters} characters`);
  let known = compiled.get(text);
  if (!known) {
    budget?.spend(STEPS_TO_COMPILE * text.length);
    known = compile(schema, budget);
    compiled.set(text, known);
  }
  return known;
}
