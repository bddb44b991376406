import { expect, test } from 'vitest';
import { readUsage } from '../../src/protocol/usage.ts';
import { costOf } from '../../src/usage/cost.ts';

const PRICE = { input: 10, output: 100, cachedInput: 1, cacheWrite: 20 };
const usage = (more: object) => readUsage({ prompt_tokens: 100, completion_tokens: 10, ...more });

test.each([
  ['plain tokens', {}, 100, 10, 2000],
  ['reasoning inside the completion', { completion_tokens_details: { reasoning_tokens: 8 } }, 100, 10, 2000],
  ['reasoning beside it', { total_tokens: 140, completion_tokens_details: { reasoning_tokens: 30 } }, 100, 40, 5000],
  ['reasoning that only the total shows', { total_tokens: 140 }, 100, 40, 5000],
  ['cached tokens', { prompt_tokens_details: { cached_tokens: 80 } }, 100, 10, 1280],
  [
    'the same under two names',
    { prompt_cache_hit_tokens: 80, prompt_tokens_details: { cached_tokens: 80 } },
    100,
    10,
    1280,
  ],
  ["Mistral's name", { num_cached_tokens: 80 }, 100, 10, 1280],
  ['a cache write', { prompt_tokens_details: { cache_write_tokens: 50 } }, 100, 10, 2500],
  ['a cache larger than the prompt', { cache_read_input_tokens: 900 }, 1000, 10, 2900],
  ['a cache that only the total has', { cache_read_input_tokens: 50, total_tokens: 160 }, 150, 10, 2050],
])('prices %s', (_name, more, inputTokens, outputTokens, millionths) => {
  expect(costOf(PRICE, usage(more))).toEqual({ inputTokens, outputTokens, cost: millionths / 1e6 });
});

test('cached tokens cost the input price when they have none of their own', () => {
  expect(costOf({ input: 10, output: 100 }, usage({ cached_tokens: 80 })).cost).toBe(0.002);
});
