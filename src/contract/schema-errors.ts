import type { ErrorObject } from 'ajv';
import { isObject } from '../json/object.ts';
import { formatPointer } from './pointer.ts';
import type { Violation } from './types.ts';
import { placeOf, quote, violation } from './violations.ts';

/** Errors past this many are not worded: a reply can have one for every few bytes. */
const MAX_ERRORS = 2000;

const isUnion = ({ keyword }: ErrorObject): boolean => keyword === 'anyOf' || keyword === 'oneOf';

/** TypeBox and zod write an enum as a union of constants. */
function allowedValues(error: ErrorObject): unknown[] | undefined {
  if (error.keyword === 'enum') return error.schema as unknown[];
  if (error.keyword === 'const') return [error.schema];
  if (!isUnion(error)) return undefined;
  const branches = error.schema as unknown[];
  return branches.every((each) => isObject(each) && 'const' in each)
    ? branches.map((each) => (each as { const: unknown }).const)
    : undefined;
}

const TYPES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  integer: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
};

const some = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`;
const entries = (count: number): string => some(count, 'entry', 'entries');

/** What the schema asks, in plain words. The rarer keywords keep Ajv's. */
function ruleOf({ keyword, params, message }: ErrorObject): string | undefined {
  const { limit } = params;
  switch (keyword) {
    case 'type':
      return `must be ${[params.type]
        .flat()
        .map((type) => TYPES[type] ?? type)
        .join(' or ')}`;
    case 'minimum':
      return `must be at least ${limit}`;
    case 'maximum':
      return `must be at most ${limit}`;
    case 'exclusiveMinimum':
      return `must be more than ${limit}`;
    case 'exclusiveMaximum':
      return `must be less than ${limit}`;
    case 'minLength':
      return limit === 1 ? 'must not be empty' : `must have at least ${limit} characters`;
    case 'maxLength':
      return `must have at most ${some(limit, 'character')}`;
    case 'minItems':
      return `must have at least ${entries(limit)}`;
    case 'maxItems':
    case 'items':
    case 'additionalItems':
    case 'unevaluatedItems':
      return `must have at most ${entries(limit)}`;
    case 'minProperties':
      return `must have at least ${some(limit, 'key')}`;
    case 'maxProperties':
      return `must have at most ${some(limit, 'key')}`;
    case 'uniqueItems':
      return 'must not have the same entry twice';
    case 'pattern':
      return params.pattern === '\\S' ? 'must not be blank' : `must fit the pattern /${params.pattern}/`;
    case 'format':
      return `must be a valid ${params.format}`;
    case 'not':
    case 'false schema':
      return 'the contract rules that out';
    case 'anyOf':
    case 'oneOf':
      return `must fit ${keyword === 'oneOf' ? 'exactly ' : ''}one of the forms that the contract allows`;
    default:
      return message;
  }
}

function word(error: ErrorObject): Violation {
  const { keyword, instancePath, params, data } = error;
  const key = params.missingProperty ?? params.additionalProperty ?? params.unevaluatedProperty;
  if (key !== undefined) {
    const pointer = instancePath + formatPointer([key]);
    return params.missingProperty === undefined
      ? violation('extra', pointer, `${placeOf(pointer)} is not in the contract.`)
      : violation('missing', pointer, `${placeOf(pointer)} is missing.`);
  }
  const allowed = allowedValues(error);
  const shown = Array.isArray(data) ? 'a list' : isObject(data) ? 'an object' : quote(data);
  const rule = allowed ? `must be one of ${allowed.map(quote).join(', ')}` : ruleOf(error);
  return violation(allowed ? 'enum' : keyword, instancePath, `${placeOf(instancePath)} is ${shown}, and ${rule}.`);
}

/** Ajv's errors as violations, less the noise that a union makes: one for each branch, and one for itself. */
export function schemaViolations(all: readonly ErrorObject[]): Violation[] {
  const errors = all.slice(0, MAX_ERRORS);
  const unions = errors.filter(isUnion);
  const enums = new Set(unions.filter(allowedValues).map((error) => error.instancePath));
  const inUnion = new Set(unions.map((error) => error.instancePath));
  const telling = errors.filter((error) => {
    if (enums.has(error.instancePath)) return isUnion(error);
    if (isUnion(error)) return Boolean(error.params.passingSchemas);
    return error.keyword !== 'if' && !(inUnion.has(error.instancePath) && error.params.type === 'null');
  });
  return (telling.length > 0 ? telling : errors).map(word);
}
