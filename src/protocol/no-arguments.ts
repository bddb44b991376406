import type { Declared } from '../contract/types.ts';
import { membersOf } from '../json/access.ts';

export const NO_ARGUMENTS = /^\s*(?:null\s*)?$/;

/** By schema, since a reply may call one tool thousands of times. */
const takesArguments = new WeakMap<object, boolean>();

/** What a call that came with no arguments gets. For a tool that has parameters they may be lost findings, so they stay missing. */
export function absentArguments(declared: Declared, tool: string): string {
  const schema = declared.toolSchema(tool) ?? {};
  const { properties, $ref, anyOf, oneOf, allOf } = schema;
  const takes =
    takesArguments.get(schema) ?? Boolean($ref ?? anyOf ?? oneOf ?? allOf ?? Object.keys(membersOf(properties)).length);
  takesArguments.set(schema, takes);
  return takes ? '' : '{}';
}
