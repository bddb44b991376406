import { digest } from '../json/digest.ts';
import { ContractError } from './error.ts';
import { groundedRule } from './grounded.ts';
import { type CompiledContract, judge, type Rule } from './judge.ts';
import { compileSchema } from './schema.ts';
import { locate } from './schema-path.ts';
import { compileScale, type Scale } from './severity.ts';
import type { ContractSpec } from './spec.ts';
import type { Choice, Contract } from './types.ts';
import { writeYaml } from './write-yaml.ts';

export { ContractError };

/** What a built-in contract adds in code to its spec. */
interface BuiltIn {
  /** Goes into the hash: raise it when a model that passed its fixtures under the old rules or scale should be asked again. */
  revision: number;
  rules?: Rule[];
  scale?: Scale;
  /** Ranks the gateway's own notices, where `scale` asks more of a model than the bot does. */
  noticeScale?: Scale;
  promptOpensFence?: boolean;
  /** For the answer form, by JSON pointer. They are not in the hash, so rewording one costs no model its proof. */
  descriptions?: Record<string, string>;
}

function write(value: unknown, format: Contract['format']): string {
  if (typeof value === 'string') return value;
  return format === 'yaml' ? writeYaml(value) : (JSON.stringify(value) ?? '');
}

function compose({ format, tool }: CompiledContract, value: unknown): Choice {
  const text = write(value, format);
  if (tool === undefined) return { content: text, toolCalls: [], refusal: null, finish: 'stop' };
  const call = { id: `call_${digest(text)}`, type: 'function', function: { name: tool, arguments: text } } as const;
  return { content: null, toolCalls: [call], refusal: null, finish: 'tool_calls' };
}

/** A copy with nothing but JSON in it: TypeBox marks its schemas with symbols. */
function plain(schema: ContractSpec['schema']): Record<string, unknown> {
  try {
    return JSON.parse(JSON.stringify(schema));
  } catch (error) {
    throw new ContractError(['schema'], `the schema is not JSON: ${(error as Error).message}`);
  }
}

function described(schema: Record<string, unknown>, descriptions: Record<string, string> = {}): object {
  const copy = structuredClone(schema);
  for (const [pointer, description] of Object.entries(descriptions)) {
    Object.assign(locate(copy, pointer, []).schemas[0] as object, { description });
  }
  return copy;
}

/** Throws a `ContractError` for a spec that could not be applied as written. */
export function compileContract(spec: ContractSpec, name = 'custom', builtIn?: BuiltIn): Contract {
  const { format = 'json', tool, severity, grounded = [], path } = spec;
  const schema = plain(spec.schema);
  if (tool !== undefined && format !== 'json') {
    throw new ContractError(['format'], `a tool's arguments are JSON, so format cannot be ${format}`);
  }
  if (format === 'text' && ![schema.type ?? 'string'].flat().includes('string')) {
    throw new ContractError(['format'], `a text reply is a string, but the schema's type is ${schema.type}; use json`);
  }
  const terms: CompiledContract = {
    format,
    tool,
    validate: compileSchema(schema, builtIn !== undefined),
    scale: builtIn?.scale ?? (severity && compileScale(severity, schema)),
    rules: [
      ...grounded.map((pointer, index) => groundedRule(locate(schema, pointer, ['grounded', String(index)]))),
      ...(builtIn?.rules ?? []),
    ],
    path: path === undefined ? undefined : locate(schema, path, ['path']).steps,
    promptOpensFence: builtIn?.promptOpensFence ?? false,
  };
  const noticeTerms = { ...terms, scale: builtIn?.noticeScale ?? terms.scale };
  const levels = terms.scale?.levels ?? [];
  return {
    name,
    // `levels` is here for its order, which the digest of a map ignores.
    hash: digest({ schema, format, tool, severity, levels, grounded, revision: builtIn?.revision }),
    schema: described(schema, builtIn?.descriptions),
    format,
    tool,
    levels,
    severity,
    judge: (choices, context) => judge(context.skipGrounding ? noticeTerms : terms, choices, context),
    compose: (value) => compose(terms, value),
  };
}
