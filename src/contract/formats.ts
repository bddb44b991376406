import type { Ajv, Format } from 'ajv';
import formats from 'ajv-formats';
import { isObject } from '../json/object.ts';
import { IP_FORMATS } from './ip-formats.ts';
import { backtrackingPattern } from './pattern.ts';
import { PYDANTIC_TIME_FORMATS, TIME_FORMATS } from './time-formats.ts';

type Schema = Record<string, unknown>;
type Check = (text: string) => boolean;

/** Formats of pydantic and zod that say what a string is for and have no standard syntax. */
const DESCRIPTIVE = ['path', 'file-path', 'directory-path', 'name-email', 'color', 'jwt', 'phone', 'base64url'];

const MAX_EMAIL = 254;
const MAX_REGEX = 4096;
const MAX_URL = 65_536;

const EMAIL = formats.default.get('email') as RegExp;

/** As pydantic and zod read a URL, less the white space that they would drop or escape. */
const isUrl: Check = (text) =>
  !/[\s\p{Cc}\\]/u.test(text) && (text.length <= MAX_URL || text.startsWith('data:')) && URL.canParse(text);

const isBase64: Check = (text) => text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(text);

function isRegex(text: string): boolean {
  try {
    return text.length <= MAX_REGEX && Boolean(backtrackingPattern(text));
  } catch {
    return false;
  }
}

const matching =
  (pattern: RegExp): Check =>
  (text) =>
    pattern.test(text);

const uuid = (version: number): [string, Check] => [
  `uuid${version}`,
  matching(new RegExp(`^[\\da-f]{8}-[\\da-f]{4}-${version}[\\da-f]{3}-[89ab][\\da-f]{3}-[\\da-f]{12}$`, 'i')),
];

const integer = (least: number, limit: number): Format => ({
  type: 'number',
  validate: (value: number) => Number.isInteger(value) && value >= least && value < limit,
});

/** The integer types of Rust and Go, as schemars and OpenAPI generators name them. */
const integers = (suffix: string): [string, Format][] => {
  const limit = 2 ** Number(suffix || 64);
  return [
    [`uint${suffix}`, integer(0, limit)],
    [`int${suffix}`, integer(-limit / 2, limit / 2)],
  ];
};

const FORMATS: Record<string, Format> = {
  ...Object.fromEntries([...DESCRIPTIVE, 'json-string'].map((name) => [name, true])),
  ...Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8].map(uuid)),
  ...Object.fromEntries(['', '8', '16', '32', '64', '128'].flatMap(integers)),
  ...TIME_FORMATS,
  ...IP_FORMATS,
  email: (text) => text.length <= MAX_EMAIL && EMAIL.test(text),
  uri: isUrl,
  url: (text) => /^(?:https?|ftp):\/\//i.test(text) && isUrl(text),
  'multi-host-uri': matching(/^[a-z][a-z\d+.-]*:\/\/\S*$/i),
  byte: isBase64,
  base64: isBase64,
  regex: isRegex,
};

const PYDANTIC_FORMATS: Record<string, Format> = {
  ...PYDANTIC_TIME_FORMATS,
  email: (text) => text.length <= MAX_EMAIL && EMAIL.test(text.replace(/[\p{L}\p{M}]/gu, 'a')),
};

const titleOf = (key: string): string => key.replaceAll('_', ' ').trim().toLowerCase();

/** pydantic names no draft, and titles each field after its key: `created_at` is "Created At". */
export function isFromPydantic(draft: unknown, parts: Schema[]): boolean {
  const isTitled = ([key, field]: [string, unknown]): boolean =>
    isObject(field) && typeof field.title === 'string' && field.title.toLowerCase() === titleOf(key);
  return (
    draft === undefined &&
    parts.some(({ title, properties }) => title && isObject(properties) && Object.entries(properties).some(isTitled))
  );
}

const hasPattern = ({ pattern, allOf }: Schema): boolean =>
  pattern !== undefined || (Array.isArray(allOf) && allOf.some((each) => isObject(each) && 'pattern' in each));

/** `parts` are all the objects in the schema. */
export function addFormats(ajv: Ajv, parts: Schema[], fromPydantic: boolean): void {
  formats.default(ajv);
  for (const [name, format] of Object.entries({ ...FORMATS, ...(fromPydantic && PYDANTIC_FORMATS) })) {
    // ajv-formats' `formatMinimum` and its like need the comparison of the format that is replaced.
    const { compare } = (ajv.formats[name] ?? {}) as { compare?: (a: string, b: string) => number | undefined };
    ajv.addFormat(name, compare && typeof format === 'function' ? { validate: format, compare } : format);
  }
  // zod gives each format of its own a pattern, or one for each check, which does the checking.
  for (const part of parts) {
    if (typeof part.format === 'string' && !ajv.formats[part.format] && hasPattern(part))
      ajv.addFormat(part.format, true);
  }
}
