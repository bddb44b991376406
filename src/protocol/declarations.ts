import type { Schema } from '../contract/schema/node.ts';
import type { History } from '../contract/types.ts';
import { isObject } from '../json/object.ts';
import { textsOf } from './content.ts';
import type { ModelRequest } from './types.ts';

export interface OfferedTool {
  name: unknown;
  /** Undefined for a tool that the provider defines, or that takes free text. */
  schema: Schema | undefined;
}

/** Where one API's requests say what their replies must be. A field of the wrong shape declares nothing: the provider refuses it. */
export interface Declarations {
  /** The top-level fields that are read for that. Of two with one name, a provider may read either. */
  fields: readonly string[];
  output(request: ModelRequest): Schema | undefined;
  /** The names of the tools of which the reply must call one, or `any` for all that are offered. */
  forced(request: ModelRequest): unknown[] | 'any';
  tools(request: ModelRequest): OfferedTool[];
  /** Other places that list tools, the cheapest to decode first. */
  addedTools?: ((request: ModelRequest) => OfferedTool[])[];
  hidesTools?(request: ModelRequest): boolean;
  history(request: ModelRequest): History;
}

/** JSON mode promises an object, but some providers let a prompt ask for a list. */
const ANY_JSON: Schema = { type: ['object', 'array'] };

/** The schema of an output format. One that asks for JSON and gives none is JSON mode. */
export function formatSchema(type: unknown, schema: unknown): Schema | undefined {
  if (type !== 'json_schema' && type !== 'json_object') return undefined;
  return isObject(schema) ? schema : ANY_JSON;
}

const ANY_ARGUMENTS: Schema = { type: 'object' };

export const functionTool = (name: unknown, parameters: unknown): OfferedTool => ({
  name,
  schema: isObject(parameters) ? parameters : ANY_ARGUMENTS,
});

export const isSystem = ({ role }: Record<string, unknown>): boolean => role === 'system' || role === 'developer';

export function earlierCall(id: unknown, name: unknown, given: unknown): History['calls'][number] {
  return {
    id,
    name: typeof name === 'string' ? name : '',
    arguments: typeof given === 'string' ? given : JSON.stringify(given ?? {}),
  };
}

/** The texts of the model's last message before the one at `index`. */
export const answerBefore = (messages: Record<string, unknown>[], index: number): string[] =>
  textsOf(messages.findLast(({ role }, at) => at < index && role === 'assistant')?.content);
