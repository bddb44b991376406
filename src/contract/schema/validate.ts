import type { Violation } from '../types.ts';
import { violation } from '../violations.ts';
import type { Budget } from './budget.ts';
import { schemaViolations } from './errors.ts';
import { Evaluation, type Failures, type Meter, type SchemaNode, TooComplex } from './node.ts';

/** `budget` is the whole reply's, however many payloads it has. */
export type Validate = (value: unknown, budget: Budget) => Violation[] | undefined;

/** A reply whose failures take more steps than this to list is reported by its first alone. */
const STEPS_TO_LIST = 20_000;

function allFailures(root: SchemaNode, value: unknown, meter: Meter): Failures | undefined {
  let left = STEPS_TO_LIST;
  const spend = (steps: number): void => {
    left -= steps;
    if (left < 0) throw new TooComplex();
  };
  try {
    return new Evaluation({ spend, matches: meter.matches.bind(meter) }, true).failuresOf(root, value);
  } catch (error) {
    if (error instanceof TooComplex) return undefined;
    throw error;
  }
}

export function violationsOf(root: SchemaNode, value: unknown, meter: Meter): Violation[] | undefined {
  const first = new Evaluation(meter, false).failuresOf(root, value);
  if (first.length === 0) return undefined;
  meter.spend(STEPS_TO_LIST);
  return schemaViolations(allFailures(root, value, meter) ?? first);
}

export const TOO_COMPLEX = 'too_complex';

/** A check that was given up is a violation: what has not been checked is not delivered. */
export function failingClosed(validate: Validate): Validate {
  return (value, budget) => {
    try {
      return validate(value, budget);
    } catch (error) {
      if (!(error instanceof TooComplex)) throw error;
      return [violation(TOO_COMPLEX, '', `The reply could not be checked: ${error.message}.`)];
    }
  };
}
