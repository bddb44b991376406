import type { Choice } from '../contract/types.ts';
import { isObject } from '../json/object.ts';
import type { ReadOptions, ReadResult } from './types.ts';

/** Of a value that is passed on as it is. A deeper one could overflow the stack when it is written out. */
export const MAX_DEPTH = 256;
const NAME_CHARS = 1024;

/** A provider's id or word, cut short; empty if it is no string. */
export const nameOf = (given: unknown): string => (typeof given === 'string' ? given.slice(0, NAME_CHARS) : '');

/** A reply that stopped short or came garbled. Unless told otherwise, it may come whole the next time. */
export const broken = (summary: string, retryable = true): ReadResult => ({ kind: 'broken', summary, retryable });

/** Of a reply's calls, parts and citations together. Each is written out by itself, so a megabyte of empty ones would stall the process. */
export const MAX_PIECES = 2048;
export const TOO_MANY_PIECES = broken(`the reply has more than ${MAX_PIECES} calls, parts and citations`, false);

/** For a reply with a part that has no normalised form. Without a contract that can pass, but only in the provider's own words. */
export function uncheckable(
  part: string | undefined,
  raw: string | undefined,
  { request, judged, relayed }: ReadOptions,
  shown: () => string,
): ReadResult | undefined {
  const asSent = request.stream ? relayed && raw === undefined : raw !== undefined;
  if (!part || (!judged && asSent)) return undefined;
  const detail = `The reply holds ${part}, which cannot be checked.`;
  return { kind: 'bad_output', code: 'unparseable', detail, output: raw ?? shown() };
}

/** Gemini sends an error in a list. */
export const isListedError = (body: unknown): boolean =>
  Array.isArray(body) && isObject(body[0]) && isProviderError(body[0]);

/** Whether a body or event that came with a success status is an error all the same. */
export function isProviderError(body: Record<string, unknown>): boolean {
  if (body.error) return !isObject(body.error) || Object.values(body.error).some(Boolean);
  return !body.choices && Boolean(body.message || body.detail || body.object === 'error');
}

/** What relays call an event that only keeps a connection open. */
export const KEEP_ALIVE = /^(?:ping|pong|keep[-_ ]?alive|heartbeat)$/i;

export function isKeepAlive(chunk: unknown): boolean {
  if (!isObject(chunk) || chunk.choices || chunk.error) return false;
  const names = [chunk.type, chunk.event, chunk.object, chunk.message, ...Object.keys(chunk)];
  return names.some((name) => typeof name === 'string' && KEEP_ALIVE.test(name));
}

/** What the model wrote, for a person to read. */
export function textOf({ content, refusal, toolCalls }: Choice): string {
  const calls = toolCalls.map((call) => `${call.function.name}(${call.function.arguments})`);
  return [content, refusal, ...calls].filter((part) => part).join('\n');
}

/** The one member of an object that has a value, those in `aside` apart. */
export function soleMember(object: unknown, aside: readonly string[] = []): unknown {
  const isSet = (value: unknown): boolean =>
    value !== null && value !== '' && (!Array.isArray(value) || value.length > 0);
  const set = Object.entries(isObject(object) ? object : {}).filter(
    ([key, value]) => !aside.includes(key) && isSet(value),
  );
  return set.length === 1 ? set[0]?.[1] : undefined;
}
