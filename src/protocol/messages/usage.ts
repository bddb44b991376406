import { isObject } from '../../json/object.ts';
import type { Usage } from '../types.ts';
import { count, figures } from '../usage.ts';

const MAX_ITERATIONS = 1024;
const LABELS = ['type', 'model', 'service_tier', 'speed', 'inference_geo'];
const LABEL = /^[\w.:/@-]{1,64}$/;

/** Clients read both counts without looking. */
export const NO_USAGE: Usage = { input_tokens: 0, output_tokens: 0 };

function figuresAndLabels(given: Record<string, unknown>): Usage {
  const kept = figures(given);
  for (const key of LABELS) {
    const value = given[key];
    if (typeof value === 'string' && LABEL.test(value)) kept[key] = value;
  }
  return kept;
}

/** A stream reports usage more than once, as totals so far. Some relays end with zeros for what they reported at the start. */
export function mergeUsage(earlier: Usage | undefined, given: Record<string, unknown>): Usage {
  const usage = earlier ?? { ...NO_USAGE };
  // A relay's own totals would make `tokensOf` read this as another API's usage.
  const {
    total_tokens: _total,
    prompt_tokens: _prompt,
    input_tokens_details: _details,
    ...own
  } = figuresAndLabels(given);
  const countsInput =
    count(own.input_tokens) + count(own.cache_read_input_tokens) + count(own.cache_creation_input_tokens) > 0;
  for (const [key, value] of Object.entries(own)) {
    if (value !== 0 || countsInput || !(key in usage)) usage[key] = value;
  }
  if (Array.isArray(given.iterations))
    usage.iterations = given.iterations.slice(-MAX_ITERATIONS).filter(isObject).map(figuresAndLabels);
  return usage;
}
