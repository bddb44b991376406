import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { isObject } from '../json/object.ts';
import { compareAsJson } from './equality.ts';
import { ContractError } from './error.ts';
import { addFormats, isFromPydantic } from './formats.ts';
import { configuredPattern } from './pattern.ts';
import { parsePointer } from './pointer.ts';
import { addPydanticBounds, extendUnionLengths } from './pydantic-bounds.ts';
import { schemaViolations } from './schema-errors.ts';
import type { Violation } from './types.ts';

type Schema = Record<string, unknown>;

/** `size` is the length of the text that the value came from. */
export type Validate = (value: unknown, size: number) => Violation[] | undefined;

/**
 * A reply that is longer or deeper than this, or could lack more keys, is reported by its first error alone. Listing all can take an error for each
 * required key of each item, and tries every branch of a recursive union at every level.
 */
const ALL_ERRORS = { maxSize: 32_768, maxDepth: 10, maxMissing: 10_000 };

/** Keywords of pydantic, zod, OpenAPI and OpenAI that only describe. */
const ANNOTATIONS = ['id', 'discriminator', 'example', 'enumNames', 'markdownDescription', 'strict'];

const regExp = Object.assign((source: string) => configuredPattern(source), { code: 'regExp' });

const OPTIONS: Options = {
  strictSchema: true,
  strictTypes: false,
  strictTuples: false,
  allowMatchingProperties: true,
  ownProperties: true,
  multipleOfPrecision: 9,
  validateSchema: false,
  verbose: true,
  logger: false,
  code: { regExp },
};

function objectsIn(value: unknown): Schema[] {
  if (typeof value !== 'object' || value === null) return [];
  return [...(isObject(value) ? [value] : []), ...Object.values(value).flatMap(objectsIn)];
}

function isDraft07(declared: unknown, parts: Schema[]): boolean {
  // TypeBox and pydantic name no draft. The two read alike, but for tuples.
  if (declared === undefined) return parts.some((part) => Array.isArray(part.items) && part.type === 'array');
  if (/\/draft-0[67]\/schema#?$/.test(String(declared))) return true;
  if (/\/2020-12\/schema#?$/.test(String(declared))) return false;
  throw new ContractError(['schema', '$schema'], `${declared} is not supported; use draft-07 or 2020-12`);
}

function newAjv(declared: unknown, parts: Schema[], allErrors: boolean): Ajv {
  const ajv = new (isDraft07(declared, parts) ? Ajv : Ajv2020)({ ...OPTIONS, allErrors });
  addFormats(ajv, parts, isFromPydantic(declared, parts));
  addPydanticBounds(ajv);
  compareAsJson(ajv, parts);
  const extensions = parts.flatMap(Object.keys).filter((key) => /^x-[\w:-]+$/.test(key));
  ajv.removeKeyword('id').addVocabulary([...new Set([...ANNOTATIONS, ...extensions])]);
  return ajv;
}

function compile(ajv: Ajv, schema: Schema): ValidateFunction {
  try {
    return ajv.compile(schema);
  } catch (error) {
    const message = (error as Error).message.replace('strict mode: ', '').replace(' ignored in schema', '');
    throw new ContractError(['schema'], `the schema cannot be used: ${message}`);
  }
}

/** How many lists and objects there are; infinite if they nest past `depth`. */
function countCompounds(value: unknown, depth: number): number {
  if (typeof value !== 'object' || value === null) return 0;
  if (depth === 0) return Infinity;
  return Object.values(value).reduce((sum: number, inner) => sum + countCompounds(inner, depth - 1), 1);
}

function errorsOf(validate: ValidateFunction, value: unknown): ErrorObject[] | undefined {
  if (validate(value)) return undefined;
  const errors = validate.errors as ErrorObject[];
  validate.errors = null;
  return errors;
}

/** `trusted` skips the check against the meta-schema, which is most of the cost of compiling. */
export function compileSchema(given: Schema, trusted: boolean): Validate {
  const { $schema, ...schema } = structuredClone(given);
  // Such a validator returns a promise, which would read as a pass.
  if ('$async' in schema) throw new ContractError(['schema', '$async'], '$async is not supported');
  const parts = objectsIn(schema);
  if (isFromPydantic($schema, parts)) extendUnionLengths(parts);
  const ajv = newAjv($schema, parts, false);
  if (!trusted && !ajv.validateSchema(schema)) {
    const [{ instancePath, message }] = ajv.errors as [ErrorObject];
    throw new ContractError(
      ['schema', ...(parsePointer(instancePath) ?? [])],
      `in the schema, ${instancePath} ${message}`,
    );
  }
  const quick = compile(ajv, schema);
  const widest = parts.reduce((most, { required }) => Math.max(most, Array.isArray(required) ? required.length : 0), 1);
  let thorough: ValidateFunction | undefined;
  return (value, size) => {
    const first = errorsOf(quick, value);
    if (!first) return undefined;
    if (size > ALL_ERRORS.maxSize || countCompounds(value, ALL_ERRORS.maxDepth) * widest > ALL_ERRORS.maxMissing)
      return schemaViolations(first);
    thorough ??= compile(newAjv($schema, parts, true), schema);
    return schemaViolations(errorsOf(thorough, value) ?? first);
  };
}
