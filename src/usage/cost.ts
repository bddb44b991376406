import type { Model } from '../config/types.ts';
import type { Usage } from '../protocol/types.ts';
import { tokensOf } from '../protocol/usage.ts';

export interface Cost {
  /** Cached ones included. */
  inputTokens: number;
  /** Reasoning included. */
  outputTokens: number;
  /** In the currency of the model's `price`. */
  cost: number;
}

/** What a reply cost. Tokens read from or written to a prompt cache cost `price.input` unless they have a price of their own. */
export function costOf(price: Model['price'], usage: Usage | undefined): Cost {
  if (!usage) return { inputTokens: 0, outputTokens: 0, cost: 0 };
  const { input, cacheRead, cacheWrite, output } = tokensOf(usage);
  const perMillion = price
    ? (input - cacheRead - cacheWrite) * price.input +
      cacheRead * (price.cachedInput ?? price.input) +
      cacheWrite * (price.cacheWrite ?? price.input) +
      output * price.output
    : 0;
  return { inputTokens: input, outputTokens: output, cost: perMillion / 1e6 };
}
