import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { isObject } from '../json/object.ts';
import { compareAsJson } from './equality.ts';
import { ContractError } from './error.ts';
import { parsePointer } from './pointer.ts';
import { schemaViolations } from './schema-errors.ts';
import type { Violation } from './types.ts';

type Schema = Record<string, unknown>;

/** `size` is the length of the text that the value came from. */
export type Validate = (value: unknown, size: number) => Violation[] | undefined;

/** Ajv copies its list of errors at each `$ref` that fails, so a longer reply to such a schema stops at its first. */
const MAX_SIZE_FOR_ALL_ERRORS = 32_768;

/** Keywords of pydantic, zod and OpenAPI that only describe. */
const ANNOTATIONS = ['id', 'discriminator', 'example', 'enumNames', 'markdownDescription'];

/** Formats of pydantic and zod that say what a string is for and have no standard syntax. */
const DESCRIPTIVE_FORMATS = [
  'path',
  'file-path',
  'directory-path',
  'name-email',
  'json-string',
  'color',
  'jwt',
  'phone',
  'base64',
  'base64url',
];

/** Python and zod write escapes such as `\_`, which a Unicode pattern refuses. */
const regExp = Object.assign(
  (pattern: string, flags: string): RegExp => {
    try {
      return new RegExp(pattern, flags);
    } catch {
      return new RegExp(pattern);
    }
  },
  { code: 'regExp' },
);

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

function newAjv(draft07: boolean, parts: Schema[], allErrors: boolean): Ajv {
  const ajv = new (draft07 ? Ajv : Ajv2020)({ ...OPTIONS, allErrors });
  formats.default(ajv);
  compareAsJson(ajv, parts);
  const extensions = parts.flatMap(Object.keys).filter((key) => /^x-[\w:-]+$/.test(key));
  ajv.removeKeyword('id').addVocabulary([...new Set([...ANNOTATIONS, ...extensions])]);
  for (const { format, pattern } of parts) {
    if (typeof format !== 'string' || ajv.formats[format]) continue;
    if (/^uuid\d$/.test(format)) ajv.addFormat(format, formats.default.get('uuid'));
    // zod gives each format of its own a pattern, which does the checking.
    else if (pattern !== undefined || DESCRIPTIVE_FORMATS.includes(format)) ajv.addFormat(format, true);
  }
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

/** `trusted` skips the check against the meta-schema, which is most of the cost of compiling. */
export function compileSchema({ $schema, ...schema }: Schema, trusted: boolean): Validate {
  // Such a validator returns a promise, which would read as a pass.
  if ('$async' in schema) throw new ContractError(['schema', '$async'], '$async is not supported');
  const parts = objectsIn(schema);
  const draft07 = isDraft07($schema, parts);
  const ajv = newAjv(draft07, parts, true);
  if (!trusted && !ajv.validateSchema(schema)) {
    const [{ instancePath, message }] = ajv.errors as [ErrorObject];
    throw new ContractError(
      ['schema', ...(parsePointer(instancePath) ?? [])],
      `in the schema, ${instancePath} ${message}`,
    );
  }
  const thorough = compile(ajv, schema);
  const quick = parts.some((part) => '$ref' in part) ? compile(newAjv(draft07, parts, false), schema) : thorough;
  return (value, size) => {
    const validate = size > MAX_SIZE_FOR_ALL_ERRORS ? quick : thorough;
    if (validate(value)) return undefined;
    const errors = validate.errors as ErrorObject[];
    validate.errors = null;
    return schemaViolations(errors);
  };
}
