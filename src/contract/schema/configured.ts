import { Ajv, type ErrorObject, type Options } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { isObject } from '../../json/object.ts';
import { ContractError } from '../error.ts';
import { compilePattern } from '../pattern.ts';
import { parsePointer } from '../pointer.ts';
import { FORMAT_LIMITS } from './assertions.ts';
import { formatNamed } from './formats.ts';
import { SchemaGraph } from './graph.ts';
import type { Meter, Schema } from './node.ts';
import { magnitude, PYDANTIC_BOUNDS } from './pydantic-bounds.ts';
import { References } from './references.ts';
import { failingClosed, type Validate, violationsOf } from './validate.ts';

/** Keywords of pydantic, zod, OpenAPI and OpenAI that only describe. */
const ANNOTATIONS = ['id', 'discriminator', 'example', 'enumNames', 'markdownDescription', 'strict'];

const OPTIONS: Options = {
  strictSchema: true,
  strictTypes: false,
  strictTuples: false,
  allowMatchingProperties: true,
  validateSchema: false,
  logger: false,
  code: { regExp: Object.assign((source: string) => compilePattern(source), { code: 'regExp' }) },
};

function isDraft07(declared: unknown, parts: Schema[]): boolean {
  // TypeBox and pydantic name no draft. The two read alike, but for tuples.
  if (declared === undefined) return parts.some((part) => Array.isArray(part.items) && part.type === 'array');
  if (/\/draft-0[67]\/schema#?$/.test(String(declared))) return true;
  if (/\/2020-12\/schema#?$/.test(String(declared))) return false;
  throw new ContractError(['schema', '$schema'], `${declared} is not supported; use draft-07 or 2020-12`);
}

const hasPattern = ({ pattern, allOf }: Schema): boolean =>
  pattern !== undefined || (Array.isArray(allOf) && allOf.some((each) => isObject(each) && 'pattern' in each));

/** An Ajv that knows the names of the keywords and formats that are checked or only describe. */
function newAjv(declared: unknown, parts: Schema[]): Ajv {
  const ajv = new (isDraft07(declared, parts) ? Ajv : Ajv2020)(OPTIONS);
  for (const part of parts) {
    // zod gives each format of its own a pattern, or one for each check, which does the checking.
    if (typeof part.format === 'string' && (formatNamed(part.format) || hasPattern(part)))
      ajv.addFormat(part.format, true);
  }
  const extensions = parts.flatMap(Object.keys).filter((key) => /^x-[\w:-]+$/.test(key));
  const keywords = [...ANNOTATIONS, ...Object.keys({ ...PYDANTIC_BOUNDS, ...FORMAT_LIMITS }), ...extensions];
  return ajv.removeKeyword('id').addVocabulary([...new Set(keywords)]);
}

function checkBounds(part: Schema): void {
  for (const [keyword, bound] of Object.entries(part)) {
    if (Object.hasOwn(PYDANTIC_BOUNDS, keyword) && Number.isNaN(magnitude(bound))) {
      throw new Error(`${keyword} is ${JSON.stringify(bound)}; expected a number or a date`);
    }
    if (Object.hasOwn(FORMAT_LIMITS, keyword) && !(typeof bound === 'string' && formatNamed(part.format)?.compare)) {
      throw new Error(`${keyword} needs to be a date or time, beside a format of that kind`);
    }
  }
}

/** Throws a `ContractError` for anything in a schema that would check nothing, such as a misspelt keyword. */
export function checkSchema({ $schema, ...schema }: Schema): void {
  if ('$async' in schema) throw new ContractError(['schema', '$async'], '$async is not supported');
  const { parts } = new References(schema);
  const ajv = newAjv($schema, parts);
  if (!ajv.validateSchema(schema)) {
    const [{ instancePath, message, params }] = ajv.errors as [ErrorObject];
    const rule = params.allowedValues ? `must be one of ${params.allowedValues.join(', ')}` : message;
    throw new ContractError(
      ['schema', ...(parsePointer(instancePath) ?? [])],
      `in the schema, ${instancePath} ${rule}`,
    );
  }
  try {
    ajv.compile(schema);
    parts.forEach(checkBounds);
  } catch (error) {
    const message = (error as Error).message.replace('strict mode: ', '').replace(' ignored in schema', '');
    throw new ContractError(['schema'], `the schema cannot be used: ${message}`);
  }
}

/** For a schema from the configuration, which takes as long as its author lets it. */
export function configuredValidator(schema: Schema): Validate {
  const { root, patterns } = new SchemaGraph(schema);
  const compiled = new Map([...patterns].map((source) => [source, compilePattern(source)]));
  const meter: Meter = { spend: () => {}, matches: (source, text) => compiled.get(source)?.test(text) === true };
  return failingClosed((value) => violationsOf(root, value, meter));
}
