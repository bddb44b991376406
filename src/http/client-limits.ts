import type { ServerResponse } from 'node:http';
import type { FastifyReply } from 'fastify';
import { mayUse } from '../config/auth.ts';
import type { Config } from '../config/types.ts';
import type { RequestContext } from '../gateway/types.ts';
import { timeOf } from '../json/shapes.ts';
import type { BudgetState, ClientLimiter, RateState } from '../usage/limiter.ts';
import { ApiError } from './errors.ts';

interface Deps {
  config: Config;
  limiter: ClientLimiter;
  now(): number;
}

/** Under OpenAI's names and Anthropic's, since a client's library knows only its own. */
function showRate(response: ServerResponse, { limit, remaining, resetMs }: RateState, now: number): void {
  response
    .setHeader('x-ratelimit-limit-requests', limit)
    .setHeader('x-ratelimit-remaining-requests', remaining)
    .setHeader('x-ratelimit-reset-requests', `${Math.ceil(resetMs) / 1000}s`)
    .setHeader('anthropic-ratelimit-requests-limit', limit)
    .setHeader('anthropic-ratelimit-requests-remaining', remaining)
    .setHeader('anthropic-ratelimit-requests-reset', timeOf(now + resetMs));
}

function showBudget(response: ServerResponse, { amount, spent, resetsAt }: BudgetState): void {
  response
    .setHeader('x-canarygate-budget-limit', amount)
    .setHeader('x-canarygate-budget-remaining', Number(Math.max(amount - spent, 0).toFixed(6)))
    .setHeader('x-canarygate-budget-reset', timeOf(resetsAt));
}

/** 402, since several SDKs retry a 429 whatever its headers say. */
function budgetSpent(client: string, { amount, per, resetsAt }: BudgetState): ApiError {
  const resets = timeOf(resetsAt).replace('.000', '');
  return new ApiError(
    402,
    'budget_exceeded',
    `The client ${client} has spent its budget of ${amount} per ${per}, which resets at ${resets}.`,
    { final: true, details: { resets_at: resets } },
  );
}

/** Counts a request against its client's `routes`, `budget` and `rpm`, or throws the refusal. It reads no store. */
export function admitClient(
  { config, limiter, now }: Deps,
  { raw: response }: FastifyReply,
  { client: name, route }: Pick<RequestContext, 'client' | 'route'>,
): void {
  const client = config.auth.clients[name];
  if (!mayUse(client, route, config.routes)) {
    const message = `The client ${name} may not use the route ${route.name}. Its routes are: ${client?.routes?.join(', ')}.`;
    throw new ApiError(403, 'route_forbidden', message, { final: true });
  }
  if (client?.budget) {
    const budget = limiter.budget(name, client.budget);
    showBudget(response, budget);
    if (budget.spent >= budget.amount) throw budgetSpent(name, budget);
  }
  if (client?.rpm) {
    const { remaining, waitMs } = limiter.rate(name, client.rpm);
    if (remaining > 0) limiter.count(name, { requests: 1 });
    showRate(response, limiter.rate(name, client.rpm), now());
    if (remaining === 0) {
      const message = `The client ${name} may send ${client.rpm} requests a minute.`;
      throw new ApiError(429, 'rate_limit_exceeded', message, { retryAfterMs: waitMs });
    }
  }
}
