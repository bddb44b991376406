import { readJson } from './read-json.ts';
import type { Budget } from './schema/budget.ts';
import { declaredSchema } from './schema/declared.ts';
import { TooComplex } from './schema/node.ts';
import { TOO_COMPLEX } from './schema/validate.ts';
import type { Declared, ToolCall, Violation } from './types.ts';
import { aboutTool } from './violations.ts';

/** A model in a loop can make thousands of calls. */
const MAX_CHECKED = 64;

function checkCall(call: ToolCall['function'], declared: Declared, budget: Budget): Violation[] {
  const schema = declared.toolSchema(call.name);
  const compiled = schema && declaredSchema(schema, budget);
  if (compiled?.kind !== 'usable') return [];
  // Some providers write nothing at all for a call with no arguments.
  const reading = readJson(call.arguments || '{}');
  const violations = reading.kind === 'value' ? (compiled.validate(reading.value, budget) ?? []) : [reading.violation];
  return violations.filter(({ code }) => code !== TOO_COMPLEX).map((each) => aboutTool(call.name, each));
}

/** Where steps break the request's schemas for their tools. What cannot be checked is not counted against the model. */
export function checkSteps(calls: readonly ToolCall[], declared: Declared, budget: Budget): Violation[] {
  const violations: Violation[] = [];
  try {
    for (const call of calls.slice(0, MAX_CHECKED)) {
      violations.push(...checkCall(call.function, declared, budget));
      if (violations.length > 0) break;
    }
  } catch (error) {
    if (!(error instanceof TooComplex)) throw error;
  }
  return violations;
}
