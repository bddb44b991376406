import { isObject } from '../../json/object.ts';
import type { Body, Usage } from '../types.ts';
import { count, figures } from '../usage.ts';

const withCount = (details: unknown, key: string): Body =>
  isObject(details) ? { ...details, [key]: count(details[key]) } : { [key]: 0 };

/** The provider's figures, with every count that the API promises. Codex fails a reply that lacks one. */
export function readUsage(given: Body): Usage {
  const usage = figures(given);
  const [input, output] = [count(given.input_tokens), count(given.output_tokens)];
  usage.input_tokens = input;
  usage.input_tokens_details = withCount(usage.input_tokens_details, 'cached_tokens');
  usage.output_tokens = output;
  usage.output_tokens_details = withCount(usage.output_tokens_details, 'reasoning_tokens');
  usage.total_tokens = count(given.total_tokens) || input + output;
  return usage;
}
