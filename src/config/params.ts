import { isObject } from '../json/object.ts';

const NUMBER_FIELD = /^(temperature|seed|top_logprobs|(top|min|typical)_[pk]|\w+_(penalty|tokens))$/;
const FLAG_FIELD = /^(store|logprobs|parallel_tool_calls|include_usage|enable_thinking)$/;

/**
 * A variable is always text, and a provider rejects `"temperature": "0.2"`. Only fields that are known to take a number
 * or a flag are converted, since others, such as `user`, may hold digits as text.
 */
export function typedParams(params: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(params).map(([field, value]) => [field, typed(field, value)]));
}

function typed(field: string, value: unknown): unknown {
  if (isObject(value)) return field === 'metadata' ? value : typedParams(value);
  if (typeof value !== 'string') return value;
  if (NUMBER_FIELD.test(field) && /^-?\d*\.?\d+$/.test(value)) return Number(value);
  return FLAG_FIELD.test(field) && /^(true|false)$/i.test(value) ? value.toLowerCase() === 'true' : value;
}
