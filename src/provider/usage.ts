import { isObject } from '../json/object.ts';
import type { ChatRequest, Usage } from './types.ts';

/** No context window is smaller. A lower count is a placeholder, or only the part of the prompt that was not cached. */
const SMALLEST_WINDOW = 1000;
/** Honest text takes a token for every four characters or so. Below this many for each, the prompt is not even read. */
const SUSPECT_CHARS_PER_TOKEN = 5;
/** Pieces of text that no tokenizer joins into one token. White space and punctuation compress without limit, so are none. */
const TOKEN_OR_MORE = /[\u3040-\u9fff\uac00-\ud7af]{1,4}|[\dA-Za-z\u00c0-\u1fff'’]{2,20}/g;
/** Allows for tokenizers that do join some words. */
const MARGIN = 1.25;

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
  usage.prompt_tokens = count(given.prompt_tokens);
  usage.completion_tokens = count(given.completion_tokens);
  usage.total_tokens = count(given.total_tokens) || usage.prompt_tokens + usage.completion_tokens;
  return usage;
}

/** Windows are powers of two, or other round numbers. A server cuts a prompt to about its window, or to half of it. */
function nearWindow(tokens: number): boolean {
  const power = 2 ** Math.round(Math.log2(tokens));
  const off = (step: number): number => Math.abs(tokens - Math.round(tokens / step) * step);
  return Math.abs(tokens - power) <= power / 32 || off(512) <= 8 || off(500) <= 8;
}

/** Some providers leave these out of `prompt_tokens`. Where they do not, counting them twice only errs toward delivery. */
function cachedTokens(usage: Usage): number {
  const details = isObject(usage.prompt_tokens_details) ? usage.prompt_tokens_details : {};
  const cached = [...Object.entries(usage), ...Object.entries(details)].filter(([key]) => /cache(?!_miss)/.test(key));
  return cached.reduce((sum, [, value]) => sum + count(value), 0);
}

/** Whether the server cut the prompt to fit its context window and answered anyway, as Ollama does. */
export function droppedPrompt(usage: Usage | undefined, request: ChatRequest): boolean {
  if (!usage || usage.prompt_tokens < SMALLEST_WINDOW || !nearWindow(usage.prompt_tokens)) return false;
  const tokens = usage.prompt_tokens + cachedTokens(usage);
  if (!request.longerThan(tokens * SUSPECT_CHARS_PER_TOKEN)) return false;
  let pieces = 0;
  for (const _piece of request.text().matchAll(TOKEN_OR_MORE)) if (++pieces > tokens * MARGIN) return true;
  return false;
}
