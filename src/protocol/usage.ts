import { isObject } from '../json/object.ts';
import type { Usage } from './types.ts';

const count = (value: unknown): number => (typeof value === 'number' && value > 0 && value < 2 ** 53 ? value : 0);

function figures(given: Record<string, unknown>, nested: boolean): Record<string, unknown> {
  const kept: Record<string, unknown> = {};
  for (const key in given) {
    const value = given[key];
    if (typeof value === 'number') kept[key] = value;
    else if (!nested && isObject(value) && key !== '__proto__') kept[key] = figures(value, true);
  }
  return kept;
}

/** The provider's usage, with its three totals always there. Only figures are kept, so it carries no text to the client. */
export function readUsage(given: Record<string, unknown>): Usage {
  const usage = figures(given, false) as Usage;
  const [prompt, completion] = [count(given.prompt_tokens), count(given.completion_tokens)];
  usage.prompt_tokens = prompt;
  usage.completion_tokens = completion;
  usage.total_tokens = count(given.total_tokens) || prompt + completion;
  return usage;
}

/** A reply's tokens as they are billed. `input` includes those of the cache, and `output` the reasoning. */
export interface Tokens {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

const detailsOf = (value: unknown): Record<string, unknown> => (isObject(value) ? value : {});

/** Providers name the cache's tokens differently, and some leave them out of `prompt_tokens`, or reasoning out of `completion_tokens`. */
export function tokensOf(usage: Usage): Tokens {
  const details = detailsOf(usage.prompt_tokens_details);
  const cacheRead =
    count(details.cached_tokens) ||
    count(usage.prompt_cache_hit_tokens) ||
    count(usage.cache_read_input_tokens) ||
    count(usage.cached_tokens) ||
    count(usage.num_cached_tokens);
  const cacheWrite =
    count(details.cache_write_tokens) ||
    count(details.cache_creation_tokens) ||
    count(usage.cache_creation_input_tokens);
  const cache = cacheRead + cacheWrite;
  const prompt = count(usage.prompt_tokens);
  const completion = count(usage.completion_tokens);
  const total = count(usage.total_tokens);
  const input = cache > prompt || total === prompt + cache + completion ? prompt + cache : prompt;
  return { input, cacheRead, cacheWrite, output: Math.max(completion, total - input) };
}

/** The counts that a provider may hold against `max_tokens`: as reported, with all reasoning, and with none. */
export function outputTokenCounts(usage: Usage): number[] {
  const reasoning = count(detailsOf(usage.completion_tokens_details).reasoning_tokens);
  const reported = count(usage.completion_tokens);
  return [reported, tokensOf(usage).output, reported - reasoning];
}
