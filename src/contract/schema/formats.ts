import type { Format as AjvFormat } from 'ajv';
import { fullFormats } from 'ajv-formats/dist/formats.js';
import { isObject } from '../../json/object.ts';
import { backtrackingPattern } from '../pattern.ts';
import { IP_FORMATS } from './ip-formats.ts';
import type { Schema } from './node.ts';
import { PYDANTIC_TIME_FORMATS, TIME_FORMATS } from './time-formats.ts';

type Check = (text: string) => boolean;

/** Formats of pydantic and zod that say what a string is for and have no standard syntax. */
const DESCRIPTIVE = ['path', 'file-path', 'directory-path', 'name-email', 'color', 'jwt', 'phone', 'base64url'];

const MAX_EMAIL = 254;
const MAX_REGEX = 4096;
const MAX_URL = 65_536;

const EMAIL = fullFormats.email as RegExp;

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

const integer = (least: number, limit: number): AjvFormat => ({
  type: 'number',
  validate: (value: number) => Number.isInteger(value) && value >= least && value < limit,
});

/** The integer types of Rust and Go, as schemars and OpenAPI generators name them. */
const integers = (suffix: string): [string, AjvFormat][] => {
  const limit = 2 ** Number(suffix || 64);
  return [
    [`uint${suffix}`, integer(0, limit)],
    [`int${suffix}`, integer(-limit / 2, limit / 2)],
  ];
};

const FORMATS: Record<string, AjvFormat> = {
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

const PYDANTIC_FORMATS: Record<string, AjvFormat> = {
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

export interface Format {
  /** False only for a value of the format's own type. */
  accepts(value: unknown): boolean;
  /** Orders two dates or times, for `formatMinimum` and its like. */
  compare: ((a: string, b: string) => number | undefined) | undefined;
}

interface Definition {
  type?: string;
  validate: RegExp | ((value: unknown) => boolean) | true;
  compare?: Format['compare'];
}

const definitionOf = (format: AjvFormat | undefined): Definition =>
  (isObject(format) && !(format instanceof RegExp) ? format : { validate: format }) as Definition;

function tableOf(formats: Record<string, AjvFormat>): Map<string, Format> {
  const entries = Object.entries(formats).map(([name, format]): [string, Format] => {
    const { type = 'string', validate } = definitionOf(format);
    const accepts = (value: unknown): boolean =>
      typeof value !== type ||
      validate === true ||
      (validate instanceof RegExp ? validate.test(value as string) : validate(value));
    return [name, { accepts, compare: definitionOf(fullFormats[name as keyof typeof fullFormats]).compare }];
  });
  return new Map(entries);
}

const STANDARD = tableOf({ ...fullFormats, ...FORMATS });
const PYDANTIC = tableOf({ ...fullFormats, ...FORMATS, ...PYDANTIC_FORMATS });

export const formatNamed = (name: unknown, fromPydantic = false): Format | undefined =>
  (fromPydantic ? PYDANTIC : STANDARD).get(name as string);
