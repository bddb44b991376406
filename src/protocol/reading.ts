import type { Choice } from '../contract/types.ts';
import { isObject } from '../json/object.ts';
import type { ReadResult } from './types.ts';

/** A reply that stopped short or came garbled. Unless told otherwise, it may come whole the next time. */
export const broken = (summary: string, retryable = true): ReadResult => ({ kind: 'broken', summary, retryable });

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
