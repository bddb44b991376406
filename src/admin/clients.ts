import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Static, Type } from '@sinclair/typebox';
import { ANONYMOUS, type Client, PERIODS } from '../config/auth.ts';
import type { Config } from '../config/types.ts';
import { OneOf, OrNull, Time, timeOf } from '../json/shapes.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import type { ClientLimiter } from '../usage/limiter.ts';
import { HOURS_KEPT, type UsageStats } from '../usage/stats.ts';
import { ClientUsage } from '../usage/traffic.ts';

const ClientReport = Type.Object({
  client: Type.String(),
  routes: OrNull(Type.Array(Type.String(), { description: 'Null if it may use every route' })),
  rpm: OrNull(Type.Integer()),
  budget: OrNull(Type.Object({ amount: Type.Number(), per: OneOf(PERIODS), spent: Type.Number(), resetsAt: Time })),
  lastDay: ClientUsage,
  lastTwoWeeks: ClientUsage,
});
export type ClientReport = Static<typeof ClientReport>;

export const ClientList = Type.Object({ items: Type.Array(ClientReport) });
export type ClientList = Static<typeof ClientList>;

interface Deps {
  config: Config;
  limiter: ClientLimiter;
}

/** Every client's limits and usage, over all replicas. */
export async function loadClients({
  config,
  limiter,
  usageStats,
}: Deps & { usageStats: UsageStats }): Promise<ClientList> {
  await limiter.sync();
  const clients: [string, Omit<Client, 'key'>][] = Object.entries(config.auth.clients);
  if (clients.length === 0) clients.push([ANONYMOUS, {}]);
  const items: ClientReport[] = [];
  for (const [client, { routes = null, rpm = null, budget }] of clients) {
    const state = budget && limiter.budget(client, budget);
    const [lastDay, lastTwoWeeks] = await Promise.all([
      usageStats.usageOf(client, 24),
      usageStats.usageOf(client, HOURS_KEPT),
    ]);
    const shown = state ? { ...state, resetsAt: timeOf(state.resetsAt) } : null;
    items.push({ client, routes, rpm, budget: shown, lastDay, lastTwoWeeks });
    // The embedded store answers without yielding.
    await nextTurn();
  }
  return { items };
}

export function setBudgetGauges({ config, limiter, metrics }: Deps & { metrics: Metrics }): void {
  metrics.budget.reset();
  metrics.budgetSpent.reset();
  for (const [client, { budget }] of Object.entries(config.auth.clients)) {
    if (!budget) continue;
    metrics.budget.set({ client }, budget.amount);
    metrics.budgetSpent.set({ client }, limiter.budget(client, budget).spent);
  }
}
