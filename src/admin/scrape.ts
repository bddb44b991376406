import type { Metrics } from '../telemetry/metrics.ts';
import type { ClientLimiter } from '../usage/limiter.ts';
import { setBudgetGauges } from './clients.ts';
import { loadState, type StateDeps } from './state.ts';
import { MODEL_STATUSES, type State } from './state-schema.ts';

/** Gauges are read off the state at each scrape. While the store is down they have no value, not a stale one. */
function setGauges(metrics: Metrics, { status, models, routes, queue }: State): void {
  const { storeUp, queueOpen, queueFill, modelStatus, suspended, weight, strikes, overdue, eligible } = metrics;
  for (const gauge of [modelStatus, suspended, weight, strikes, overdue, eligible]) gauge.reset();
  const up = status !== 'down';
  storeUp.set(up ? 1 : 0);
  queueOpen.set(up ? queue.open : Number.NaN);
  queueFill.set(up ? queue.fill : Number.NaN);
  for (const [model, own] of Object.entries(models)) {
    for (const each of MODEL_STATUSES) modelStatus.set({ model, status: each }, each === own.status ? 1 : 0);
    for (const route of Object.keys(own.routes)) suspended.set({ model, route }, Number(own.routes[route]?.suspended));
    weight.set({ model }, own.weight);
    strikes.set({ model }, own.strikes);
    overdue.set({ model }, own.overdue ? 1 : 0);
  }
  for (const [route, own] of Object.entries(routes)) eligible.set({ route }, own.eligible.length);
}

/** The metrics as they stand now, in Prometheus's text format. */
export async function scrape(
  deps: StateDeps & { metrics: Metrics; limiter: ClientLimiter; sender: { backlog(): Promise<number> } },
  requestsInFlight: number,
): Promise<string> {
  const { metrics, sender } = deps;
  const [state, unsentAlerts] = await Promise.all([loadState(deps), sender.backlog().catch(() => Number.NaN)]);
  setGauges(metrics, state);
  setBudgetGauges(deps);
  metrics.inFlight.set(requestsInFlight);
  metrics.memory.set(process.memoryUsage.rss());
  metrics.unsentAlerts.set(unsentAlerts);
  return metrics.registry.metrics();
}
