import { Type } from '@sinclair/typebox';
import type { Service } from '../app/service.ts';
import { stateOf } from '../app/state.ts';
import { MODEL_STATUSES, State } from '../app/state-schema.ts';
import { ConfigFile } from '../config/schema.ts';
import { OneOf } from '../json/shapes.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import type { Admission } from './admission.ts';
import { type Api, describe } from './api.ts';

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

/** What anyone who can reach the gateway may read. */
export function openRoutes(api: Api, service: Service, admission: Admission): void {
  const Strict = Type.Object({ strict: Type.Optional(OneOf(['1', '0', 'true', 'false'])) });
  const stateSchema = {
    ...describe('open', "The gateway's health, and each model's standing", State),
    querystring: Strict,
    response: { 200: State, 503: State },
  };
  api.get('/state', { schema: stateSchema }, async ({ query }, reply) => {
    const state = await stateOf(service.app);
    const strict = query.strict === '1' || query.strict === 'true';
    const unserved = Object.values(state.routes).some(({ eligible }) => eligible.length === 0);
    reply.code(state.status === 'down' || (strict && unserved) ? 503 : 200);
    return state;
  });

  api.get(
    '/metrics',
    { schema: describe('open', "Metrics, in Prometheus's text format", Type.String()) },
    async (_request, reply) => {
      const { metrics, sender } = service.app;
      setGauges(metrics, await stateOf(service.app));
      metrics.inFlight.set(admission.requests);
      metrics.memory.set(process.memoryUsage.rss());
      metrics.unsentAlerts.set(await sender.backlog().catch(() => Number.NaN));
      reply.type(metrics.registry.contentType);
      return metrics.registry.metrics();
    },
  );

  api.get('/openapi.json', { schema: describe('open', 'This description', Type.Unknown()) }, async () => api.swagger());
  api.get(
    '/config.schema.json',
    { schema: describe('open', 'JSON Schema of canarygate.yaml, for editors', Type.Unknown()) },
    async () => ConfigFile,
  );
}
