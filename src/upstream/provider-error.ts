import type { Provider } from '../config/types.ts';
import { isObject } from '../json/object.ts';
import { boundedWait } from './retry-after.ts';
import type { ErrorFields } from './types.ts';

/** A provider's error, out of whichever envelope it came in. */
export interface ProviderError {
  /** The HTTP status or, for an error sent as a success, the one that it stands for. */
  status: number;
  /** False for a body that is no JSON error, such as a CDN's page. */
  structured: boolean;
  /** Every code, type and reason that it gives, in lower case, with spaces between. */
  codes: string;
  /** Cut short, and without the provider's credentials. */
  message: string;
  param: string | undefined;
  errorFields: ErrorFields;
  /** The wait that the body asks for, where it does. */
  retryAfterMs: number | undefined;
  /** The model's output, where the error is about that. */
  output: string | undefined;
}

const MESSAGE_CHARS = 600;
/** A header or query value shorter than this is a setting, not a credential. */
const SECRET_CHARS = 8;
const FIELD = /^[\w.[\]-]{1,64}$/;
const DELAY = /^(\d+(?:\.\d+)?)(s)$/;
const WAIT_IN_WORDS = /(?:try again|retry) (?:in|after) (\d+(?:\.\d+)?) ?(ms|s|seconds?)\b/i;

/** In a stream, Anthropic's errors have a type and no status. */
const STATUS_BY_TYPE = new Map([
  ['permission_error', 403],
  ['not_found_error', 404],
  ['timeout_error', 504],
  ['overloaded_error', 529],
]);

const fields = (value: unknown): Record<string, unknown> => (isObject(value) ? value : {});
const list = (value: unknown): Record<string, unknown>[] => (Array.isArray(value) ? value.slice(0, 8).map(fields) : []);
const strings = (values: unknown[]): string[] => values.filter((value) => typeof value === 'string');

export function redact(text: string, { apiKey, headers, query }: Provider): string {
  const values = [...Object.values(headers), ...Object.values(query)].flatMap((value) => value.split(' '));
  const secrets = [...(apiKey ? [apiKey] : []), ...values.filter((value) => value.length >= SECRET_CHARS)];
  return secrets.reduce(
    (rest, secret) => rest.replaceAll(secret, '[redacted]').replaceAll(encodeURIComponent(secret), '[redacted]'),
    text,
  );
}

function innerStatus(error: Record<string, unknown>, codes: string): number {
  const given = [error.code, error.status, error.status_code]
    .map((code) => (typeof code === 'object' ? 0 : Number(code)))
    .find((code) => code >= 400 && code < 600);
  const typed = typeof error.type === 'string' ? STATUS_BY_TYPE.get(error.type) : undefined;
  return given ?? typed ?? (/invalid_request|bad_?request|invalid_argument|validation/.test(codes) ? 400 : 500);
}

/** Gemini gives it as a `retryDelay` such as "34s", and others only in words. */
function waitIn(error: Record<string, unknown>, message: string): number | undefined {
  const [delay] = strings(list(error.details).map(({ retryDelay }) => retryDelay));
  const [, amount, unit] = DELAY.exec(delay ?? '') ?? WAIT_IN_WORDS.exec(message) ?? [];
  return boundedWait(Number(amount) * (unit === 'ms' ? 1 : 1000));
}

function errorFieldsOf({ code, param }: Record<string, unknown>, provider: Provider): ErrorFields {
  const isName = (value: unknown): value is string =>
    typeof value === 'string' && FIELD.test(value) && redact(value, provider) === value;
  return { ...(isName(code) && { code }), ...(isName(param) && { param }) };
}

/** `body` is the parsed JSON, or else the text. */
export function readProviderError(status: number, body: unknown, provider: Provider): ProviderError {
  const outer = fields(Array.isArray(body) ? body[0] : body);
  const error = isObject(outer.error) ? outer.error : outer;
  const inner = fields(error.innererror ?? error.inner_error);
  // A validation error from pydantic. Its `input` echoes the request, so that is left out.
  const problems = list(fields(error.message).detail ?? error.detail);
  const places = problems.map(({ loc }) => (Array.isArray(loc) ? strings(loc).filter((step) => step !== 'body') : []));

  const reasons = [...list(error.details).map(({ reason }) => reason), ...problems.map(({ type }) => type)];
  const metadata = fields(error.metadata);
  // OpenRouter marks a block by its moderation or a guardrail only with what it matched.
  const blocked = metadata.flagged_input || metadata.patterns ? 'content_filter' : undefined;
  const types = [error.type, error.status, error.error_type, metadata.error_type, fields(error.details).error_code];
  const codes = strings([error.code, ...types, inner.code, blocked, ...reasons])
    .map((code) => code.slice(0, 64).toLowerCase())
    .join(' ');
  const said = strings([
    typeof body === 'string' && !body.startsWith('<') ? body : undefined,
    outer.error,
    error.message,
    error.detail,
    // OpenRouter's own message says only that the provider behind it failed.
    metadata.raw,
    ...problems.map(({ msg, type }, at) => `${places[at]?.join('.')}: ${strings([msg, type])[0] ?? 'invalid'}`),
  ]);
  const message = redact(said.join(' '), provider).slice(0, MESSAGE_CHARS);
  return {
    status: status < 300 ? innerStatus(error, codes) : status,
    structured: typeof body !== 'string',
    codes,
    message,
    errorFields: errorFieldsOf(error, provider),
    retryAfterMs: waitIn(error, message),
    param: strings([error.param, places[0]?.[0]]).find((name) => FIELD.test(name)),
    output: strings([error.failed_generation])[0],
  };
}
