import type { Ended, Events } from '../gateway/events.ts';
import type { Result } from '../gateway/types.ts';
import { chargeFor } from '../usage/cost.ts';
import { spendOn } from '../usage/stats.ts';
import type { Resources } from './resources.ts';

/** Counts each client's requests, and charges it for every call made to answer one. */
export function meterClients(events: Events, deps: Pick<Resources, 'limiter' | 'usageStats' | 'metrics'>): void {
  const { limiter, usageStats, metrics } = deps;
  events.on('call', ({ context, model, purpose, outcome, side, unheard }) => {
    if (!context || purpose === 'shadow' || unheard) return;
    // Counting tokens is free and reports no usage, so a side endpoint's call is never estimated.
    const charge = side
      ? { ...spendOn(model, outcome), estimated: false }
      : chargeFor(model.price, context.request, outcome);
    if (!charge) return;
    const { client } = context;
    limiter.count(client, { cost: charge.cost });
    usageStats.charged(client, charge);
    metrics.clientCost.inc({ client }, charge.cost);
  });
  for (const outcome of ['delivered', 'held', 'refused'] as const)
    events.on(outcome, ({ context: { client } }: Ended<Result>) => {
      usageStats.endedFor(client, outcome);
      metrics.clientRequests.inc({ client, outcome });
    });
}
