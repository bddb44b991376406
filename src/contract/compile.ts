import { digest } from '../json/digest.ts';
import { ContractError } from './error.ts';
import { groundedRule } from './grounded.ts';
import { judge, type Rule, type Terms } from './judge.ts';
import { locate } from './outline.ts';
import { compileSchema } from './schema.ts';
import { compileScale, type Scale } from './severity.ts';
import type { ContractSpec } from './spec.ts';
import type { Choice, Contract } from './types.ts';
import { writeYaml } from './write-yaml.ts';

export { ContractError };

/** What a built-in contract adds in code to its spec. */
interface BuiltIn {
  /** Goes into the hash: raise it when the rules or the scale change what they accept or how they rank. */
  revision: number;
  rules?: Rule[];
  scale?: Scale;
  promptOpensFence?: boolean;
}

function write(value: unknown, format: Contract['format']): string {
  if (typeof value === 'string') return value;
  return format === 'yaml' ? writeYaml(value) : (JSON.stringify(value) ?? '');
}

function compose({ format, tool }: Terms, value: unknown): Choice {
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
  const terms: Terms = {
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
  const levels = terms.scale?.levels ?? [];
  return {
    name,
    // `levels` is here for its order, which the digest of a map ignores.
    hash: digest({ schema, format, tool, severity, levels, grounded, revision: builtIn?.revision }),
    schema,
    format,
    tool,
    levels,
    judge: (choices, context) => judge(terms, choices, context),
    compose: (value) => compose(terms, value),
  };
}
