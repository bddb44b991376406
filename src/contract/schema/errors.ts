import { isObject } from '../../json/object.ts';
import { formatPointer } from '../pointer.ts';
import type { Violation } from '../types.ts';
import { placeOf, quote, violation } from '../violations.ts';
import type { Failure, Failures } from './node.ts';

/** Failures past this many are not worded: a reply can have one for every few bytes. */
const MAX_FAILURES = 500;
/** A message is cut before more values than this, or more of a name, would show. */
const MAX_SHOWN = 100;
const MAX_POINTER = 256;

const TYPES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  integer: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
};

const some = (count: unknown, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`;
const entries = (count: unknown): string => some(count, 'entry', 'entries');

/** What the schema asks, in plain words. */
function ruleOf({ keyword, expected, rule }: Failure): string | undefined {
  switch (keyword) {
    case 'enum':
      return `must be one of ${(expected as unknown[]).slice(0, MAX_SHOWN).map(quote).join(', ')}`;
    case 'type':
      return `must be ${(expected as string[]).map((type) => TYPES[type] ?? type).join(' or ')}`;
    case 'minimum':
      return `must be at least ${expected}`;
    case 'maximum':
      return `must be at most ${expected}`;
    case 'exclusiveMinimum':
      return `must be more than ${expected}`;
    case 'exclusiveMaximum':
      return `must be less than ${expected}`;
    case 'multipleOf':
      return `must be a multiple of ${expected}`;
    case 'minLength':
      return expected === 1 ? 'must not be empty' : `must have at least ${expected} characters`;
    case 'maxLength':
      return `must have at most ${some(expected, 'character')}`;
    case 'minItems':
      return `must have at least ${entries(expected)}`;
    case 'maxItems':
    case 'items':
    case 'additionalItems':
    case 'unevaluatedItems':
      return `must have at most ${entries(expected)}`;
    case 'minProperties':
      return `must have at least ${some(expected, 'key')}`;
    case 'maxProperties':
      return `must have at most ${some(expected, 'key')}`;
    case 'uniqueItems':
      return 'must not have the same entry twice';
    case 'pattern':
      return expected === '\\S' ? 'must not be blank' : `must fit the pattern /${expected}/`;
    case 'format':
      return `must be a valid ${expected}`;
    case 'not':
    case 'false schema':
      return 'the contract rules that out';
    case 'anyOf':
    case 'oneOf':
      return `must fit ${keyword === 'oneOf' ? 'exactly ' : ''}one of the forms that the contract allows`;
    default:
      return rule;
  }
}

/** `violation` drops a pointer that is too long, so one that has been cut is never shown. */
const extend = (pointer: string, step: string | number): string =>
  pointer.length > MAX_POINTER ? pointer : pointer + formatPointer([String(step).slice(0, MAX_POINTER)]);

function word(failure: Failure, at: string): Violation {
  const { keyword, key, data } = failure;
  if (key !== undefined) {
    const pointer = extend(at, key);
    return keyword === 'missing'
      ? violation('missing', pointer, `${placeOf(pointer)} is missing.`)
      : violation('extra', pointer, `${placeOf(pointer)} is not in the contract.`);
  }
  const shown = Array.isArray(data) ? 'a list' : isObject(data) ? 'an object' : quote(data);
  return violation(keyword, at, `${placeOf(at)} is ${shown}, and ${ruleOf(failure)}.`);
}

export function schemaViolations(root: Failures): Violation[] {
  const violations: Violation[] = [];
  // Branches of a union share results, so walking every path would be exponential.
  const seen = new Map<Failures, Set<string>>();
  const walk = (failures: Failures, at: string): void => {
    const places = seen.get(failures) ?? new Set();
    if (places.has(at)) return;
    seen.set(failures, places.add(at));
    for (const each of failures) {
      if (violations.length >= MAX_FAILURES) return;
      if ('keyword' in each) violations.push(word(each, at));
      else walk(each.failures, each.step === undefined ? at : extend(at, each.step));
    }
  };
  walk(root, '');
  return violations;
}
