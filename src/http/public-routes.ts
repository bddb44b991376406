import { Type } from '@sinclair/typebox';
import { scrape } from '../admin/scrape.ts';
import { loadState } from '../admin/state.ts';
import { State } from '../admin/state-schema.ts';
import type { Service } from '../app/service.ts';
import { ConfigFile } from '../config/schema.ts';
import { OneOf } from '../json/shapes.ts';
import type { Admission } from './admission.ts';
import { type Api, describe } from './api.ts';

/** What anyone who can reach the gateway may read. */
export function publicRoutes(api: Api, service: Service, admission: Admission): void {
  const Strict = Type.Object({ strict: Type.Optional(OneOf(['1', '0', 'true', 'false'])) });
  const stateSchema = {
    ...describe('open', "The gateway's health, and each model's standing", State),
    querystring: Strict,
    response: { 200: State, 503: State },
  };
  api.get('/state', { schema: stateSchema }, async ({ query }, reply) => {
    const state = await loadState(service.app);
    const strict = query.strict === '1' || query.strict === 'true';
    const unserved = Object.values(state.routes).some(({ eligible }) => eligible.length === 0);
    reply.code(state.status === 'down' || (strict && unserved) ? 503 : 200);
    return state;
  });

  const Alive = Type.Object({ status: Type.Literal('alive') });
  // A restart mends no store, so this asks nothing of one.
  api.get('/healthz', { schema: describe('open', 'Whether the process is alive', Alive) }, async () => ({
    status: 'alive' as const,
  }));

  api.get(
    '/metrics',
    { schema: describe('open', "Metrics, in Prometheus's text format", Type.String()) },
    async (_request, reply) => {
      reply.type(service.app.metrics.registry.contentType);
      return scrape(service.app, admission.requests);
    },
  );

  api.get('/openapi.json', { schema: describe('open', 'This description', Type.Unknown()) }, async () => api.swagger());
  api.get(
    '/config.schema.json',
    { schema: describe('open', 'JSON Schema of canarygate.yaml, for editors', Type.Unknown()) },
    async () => ConfigFile,
  );
}
