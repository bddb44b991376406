import type { App } from '../app/assemble.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import { loadState } from './state.ts';
import { MODEL_STATUSES, type State } from './state-schema.ts';

/** Gauges are read off the state at each scrape. While the store is down they have no value, not a stale one. */
function setGauges(metrics: Metrics, { status, models, routes, queue }: State): void {
  const { storeUp, queueOpen, queueFill, modelStatus, weight, strikes, overdue, eligible } = metrics;
  for (const gauge of [modelStatus, weight, strikes, overdue, eligible]) gauge.reset();
  const up = status !== 'down';
  storeUp.set(up ? 1 : 0);
  queueOpen.set(up ? queue.open : Number.NaN);
  queueFill.set(up ? queue.fill : Number.NaN);
  for (const [model, own] of Object.entries(models)) {
    for (const each of MODEL_STATUSES) modelStatus.set({ model, status: each }, each === own.status ? 1 : 0);
    weight.set({ model }, own.weight);
    strikes.set({ model }, own.strikes);
    overdue.set({ model }, own.overdue ? 1 : 0);
  }
  for (const [route, own] of Object.entries(routes)) eligible.set({ route }, own.eligible.length);
}

/** The tally counts these anyway, so a request need not count them twice. */
function copyTally({ metrics, usageStats }: App): void {
  const { deliveries, severities, violations, fences, tokens, cost } = metrics;
  for (const counter of [deliveries, severities, violations, fences, tokens, cost]) counter.reset();
  for (const [model, traffic] of usageStats.own()) {
    deliveries.inc({ model }, traffic.delivered);
    violations.inc({ model }, traffic.held);
    fences.inc({ model }, traffic.fenced);
    for (const { route, severity, count } of traffic.severities) severities.inc({ model, route, severity }, count);
    for (const purpose of ['live', 'canary'] as const) {
      const spend = traffic[purpose];
      tokens.inc({ model, purpose, direction: 'input' }, spend.inputTokens);
      tokens.inc({ model, purpose, direction: 'output' }, spend.outputTokens);
      cost.inc({ model, purpose }, spend.cost);
    }
  }
}

/** The metrics as they stand now, in Prometheus's text format. */
export async function scrape(app: App, requestsInFlight: number): Promise<string> {
  const { metrics, sender } = app;
  const [state, unsentAlerts] = await Promise.all([loadState(app), sender.backlog().catch(() => Number.NaN)]);
  setGauges(metrics, state);
  copyTally(app);
  metrics.inFlight.set(requestsInFlight);
  metrics.memory.set(process.memoryUsage.rss());
  metrics.unsentAlerts.set(unsentAlerts);
  return metrics.registry.metrics();
}
