import { digest } from '../json/digest.ts';
import { ContractError } from './error.ts';
import { fromRequest } from './from-request.ts';
import { groundedRule } from './grounded.ts';
import type { CompiledContract, Rule } from './judge.ts';
import { compileLabel } from './label.ts';
import { checkSchema, configuredValidator } from './schema/configured.ts';
import type { Schema } from './schema/node.ts';
import { locate } from './schema-path.ts';
import { compileScale, type Scale } from './severity.ts';
import type { ContractSpec } from './spec.ts';
import { contractOf } from './terms.ts';
import type { Contract } from './types.ts';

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
  isSideRequest?: CompiledContract['isSideRequest'];
  /** For the answer form, by JSON pointer. They are not in the hash, so rewording one costs no model its proof. */
  descriptions?: Record<string, string>;
}

/** A copy with nothing but JSON in it: TypeBox marks its schemas with symbols. */
function plain(schema: Schema): Schema {
  try {
    return JSON.parse(JSON.stringify(schema));
  } catch (error) {
    throw new ContractError(['schema'], `the schema is not JSON: ${(error as Error).message}`);
  }
}

function described(schema: Schema, descriptions: Record<string, string> = {}): object {
  const copy = structuredClone(schema);
  for (const [pointer, description] of Object.entries(descriptions)) {
    Object.assign(locate(copy, pointer, []).schemas[0] as object, { description });
  }
  return copy;
}

function checkSpec({ format = 'json', tool, agent, optional, schema }: ContractSpec): void {
  if (tool !== undefined && format !== 'json') {
    throw new ContractError(['format'], `a tool's arguments are JSON, so format cannot be ${format}`);
  }
  if (optional && !(agent && tool !== undefined)) {
    throw new ContractError(['optional'], 'only the tool of an agent can be optional; add "agent: true" and a tool');
  }
  if (schema === 'request') {
    if (format !== 'json') throw new ContractError(['format'], `a request's schema is for JSON, not ${format}`);
  } else if (format === 'text' && ![schema.type ?? 'string'].flat().includes('string')) {
    throw new ContractError(['format'], `a text reply is a string, but the schema's type is ${schema.type}; use json`);
  }
}

/** Throws a `ContractError` for a spec that could not be applied as written. */
export function compileContract(spec: ContractSpec, name = 'custom', builtIn?: BuiltIn): Contract {
  const { format = 'json', tool, agent = false, optional = false, severity, grounded = [], path } = spec;
  checkSpec(spec);
  const isDeclared = spec.schema === 'request';
  const schema = spec.schema === 'request' ? {} : plain(spec.schema);
  if (!builtIn && !isDeclared) checkSchema(schema);
  const places = grounded.map((pointer, index) => locate(schema, pointer, ['grounded', String(index)]));
  const terms: CompiledContract = {
    format,
    tool,
    agent,
    stepsNeedTools: isDeclared,
    callNeeded: optional ? 'never' : agent ? 'once' : 'always',
    validate: configuredValidator(schema),
    scale: builtIn?.scale ?? (severity && compileScale(severity, schema)),
    rules: [...places.map(groundedRule), ...(builtIn?.rules ?? [])],
    path: path === undefined ? undefined : locate(schema, path, ['path']).steps,
    promptOpensFence: builtIn?.promptOpensFence ?? false,
    isSideRequest: builtIn?.isSideRequest,
  };
  const levels = terms.scale?.levels ?? [];
  const hash = digest({
    schema: isDeclared ? 'request' : schema,
    format,
    tool,
    // Left out where they are off, so that a contract from before they existed keeps its proof.
    ...(agent && { agent, optional }),
    severity,
    // Here for its order, which the digest of a map ignores.
    levels,
    grounded,
    revision: builtIn?.revision,
  });
  const about = { name, hash, levels, severity, label: builtIn ? undefined : compileLabel(spec, schema) };
  if (isDeclared) return fromRequest(about, terms, places);
  return contractOf(about, described(schema, builtIn?.descriptions), terms, builtIn?.noticeScale);
}

/** `contract: request`: each request's own output schema or forced tool, with every other call a step. */
export const requestContract = (): Contract => compileContract({ schema: 'request', agent: true }, 'request');
