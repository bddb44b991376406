import type { Model } from '../config/types.ts';
import type { ModelRequest, Usage } from '../protocol/types.ts';
import { type Tokens, tokensOf } from '../protocol/usage.ts';
import type { Outcome } from '../upstream/types.ts';

export interface Cost {
  /** Cached ones included. */
  inputTokens: number;
  /** Reasoning included. */
  outputTokens: number;
  /** In the currency of the model's `price`. */
  cost: number;
}

/** What a client is charged for one call. */
export interface Charge extends Cost {
  estimated: boolean;
}

const BYTES_PER_TOKEN = 4;

/** Tokens read from or written to a prompt cache cost `price.input` unless they have a price of their own. */
function priced(price: Model['price'], { input, cacheRead, cacheWrite, output }: Tokens): Cost {
  const perMillion = price
    ? (input - cacheRead - cacheWrite) * price.input +
      cacheRead * (price.cachedInput ?? price.input) +
      cacheWrite * (price.cacheWrite ?? price.input) +
      output * price.output
    : 0;
  return { inputTokens: input, outputTokens: output, cost: perMillion / 1e6 };
}

/** What a reply cost, as its provider counted it. */
export function costOf(price: Model['price'], usage: Usage | undefined): Cost {
  return usage ? priced(price, tokensOf(usage)) : { inputTokens: 0, outputTokens: 0, cost: 0 };
}

/**
 * A provider also bills a call that reports no tokens, such as a stream whose client hung up, so that is estimated from
 * its size. Undefined for a call that failed before any output.
 */
export function chargeFor(price: Model['price'], request: ModelRequest, outcome: Outcome): Charge | undefined {
  const reported = costOf(price, outcome.kind === 'reply' ? outcome.completion.usage : undefined);
  if (reported.inputTokens > 0 && reported.outputTokens > 0) return { estimated: false, ...reported };
  const { outputBytes = 0 } = outcome;
  if (outcome.kind === 'filtered' || (outcome.kind === 'fault' && outputBytes === 0)) return undefined;
  // An attached file has far fewer tokens than its bytes would suggest.
  const inputBytes = request.bytes.includes('base64') ? Buffer.byteLength(request.text()) : request.bytes.length;
  const input = reported.inputTokens || Math.ceil(inputBytes / BYTES_PER_TOKEN);
  const output = reported.outputTokens || Math.ceil(outputBytes / BYTES_PER_TOKEN);
  return { estimated: true, ...priced(price, { input, cacheRead: 0, cacheWrite: 0, output }) };
}
