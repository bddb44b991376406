import { membersOf } from '../json/access.ts';
import { isObject } from '../json/object.ts';
import type { Usage } from './types.ts';

export const count = (value: unknown): number =>
  typeof value === 'number' && value > 0 && value < 2 ** 53 ? value : 0;

/** In one object. No provider reports a quarter as many. */
const MAX_FIGURES = 128;

/** The numbers of a usage object and of the objects in it, and nothing else. */
export function figures(given: Record<string, unknown>, nested = false): Record<string, unknown> {
  const kept: Record<string, unknown> = {};
  let left = MAX_FIGURES;
  for (const key in given) {
    if (left-- === 0) break;
    const value = given[key];
    if (typeof value === 'number') kept[key] = value;
    else if (!nested && isObject(value) && key !== '__proto__') kept[key] = figures(value, true);
  }
  return kept;
}

/** A chat provider's usage, with its three totals always there. Only figures are kept, so it carries no text to the client. */
export function readUsage(given: Record<string, unknown>): Usage {
  const usage = figures(given) as Usage;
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

/** In Messages, `input_tokens` leaves out the cache's tokens, and the totals leave out those of a compaction. */
function messagesTokens(usage: Usage): Tokens {
  const iterations = Array.isArray(usage.iterations) ? usage.iterations.map(membersOf) : [];
  const billed = [usage, ...iterations.filter(({ type }) => type === 'compaction')];
  const sum = (key: string): number => billed.reduce((total, each) => total + count(each[key]), 0);
  const cacheRead = sum('cache_read_input_tokens');
  const cacheWrite = sum('cache_creation_input_tokens');
  return { input: sum('input_tokens') + cacheRead + cacheWrite, cacheRead, cacheWrite, output: sum('output_tokens') };
}

/** Providers name the cache's tokens differently, and some leave them out of the prompt's count, or reasoning out of the reply's. */
function openAiTokens(usage: Usage): Tokens {
  const details = membersOf(usage.prompt_tokens_details ?? usage.input_tokens_details);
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
  const prompt = count(usage.prompt_tokens ?? usage.input_tokens);
  const completion = count(usage.completion_tokens ?? usage.output_tokens);
  const total = count(usage.total_tokens);
  const input = cache > prompt || total === prompt + cache + completion ? prompt + cache : prompt;
  return { input, cacheRead, cacheWrite, output: Math.max(completion, total - input) };
}

/** Reads any API's usage. Only that of Messages is kept without `total_tokens`. */
export function tokensOf(usage: Usage): Tokens {
  const isMessages =
    usage.total_tokens === undefined && usage.prompt_tokens === undefined && !usage.input_tokens_details;
  return isMessages ? messagesTokens(usage) : openAiTokens(usage);
}

/** The counts that a provider may hold against `max_tokens`: as reported, with all reasoning, and with none. */
export function outputTokenCounts(usage: Usage): number[] {
  const reasoning = count(membersOf(usage.completion_tokens_details ?? usage.output_tokens_details).reasoning_tokens);
  const reported = count(usage.completion_tokens ?? usage.output_tokens);
  return [reported, tokensOf(usage).output, reported - reasoning];
}
