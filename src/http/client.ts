import { type Static, Type } from '@sinclair/typebox';
import type { FastifyRequest } from 'fastify';
import type { Service } from '../app/service.ts';
import { mayUse } from '../config/auth.ts';
import { OrNull, Time, timeOf } from '../json/shapes.ts';
import { awaitsRecheck, releasable } from '../queue/answer.ts';
import { HoldReason, ItemStatus } from '../queue/item.ts';
import { items } from '../queue/tables.ts';
import { identify } from './access.ts';
import { type Api, ById, CLIENT_PREFIXES, describe, namedRoute } from './api.ts';
import { ApiError } from './errors.ts';

// Each has the fields of both OpenAI's and Anthropic's form.
const ModelName = Type.Object({
  id: Type.String(),
  object: Type.Literal('model'),
  created: Type.Integer(),
  owned_by: Type.String(),
  type: Type.Literal('model'),
  display_name: Type.String(),
  created_at: Time,
});
const ModelList = Type.Object({
  object: Type.Literal('list'),
  data: Type.Array(ModelName),
  has_more: Type.Literal(false),
  first_id: OrNull(Type.String()),
  last_id: OrNull(Type.String()),
});

const OwnItem = Type.Object({
  id: Type.String(),
  status: ItemStatus,
  reason: HoldReason,
  answer: Type.Unknown({ description: 'Null until it is resolved' }),
  withdrawn: Type.Boolean({
    description: 'The model that wrote the answer has since been halted, so send the request again',
  }),
});

function modelNamed(id: string): Static<typeof ModelName> {
  return {
    id,
    object: 'model',
    created: 0,
    owned_by: 'canarygate',
    type: 'model',
    display_name: id,
    created_at: timeOf(0),
  };
}

/** What a client may call that asks no model. */
export function clientRoutes(api: Api, service: Service): void {
  api.addHook('onRequest', async (request) => {
    request.caller = identify(request, service.app.config, 'clients');
  });

  const modelsFor = (request: FastifyRequest): Static<typeof ModelName>[] => {
    const { auth, routes } = service.app.config;
    const route = namedRoute(service.app, request);
    const usable = (route ? [route] : [...routes.values()]).filter((each) =>
      mayUse(auth.clients[request.caller], each, routes),
    );
    return [...new Set(usable.flatMap(({ name, aliases }) => [name, ...aliases]))].map(modelNamed);
  };

  for (const prefix of CLIENT_PREFIXES) {
    api.get(
      `${prefix}/models`,
      { schema: describe('client', 'List the names that a request may give as `model`', ModelList) },
      async (request) => {
        const data = modelsFor(request);
        const ends = { first_id: data[0]?.id ?? null, last_id: data.at(-1)?.id ?? null };
        return { object: 'list' as const, data, has_more: false as const, ...ends };
      },
    );

    api.get(
      `${prefix}/models/:name`,
      { schema: describe('client', 'Look up one of those names', ModelName) },
      async (request) => {
        const models = modelsFor(request);
        const model = models.find(({ id }) => id === (request.params as { name: string }).name);
        if (model) return model;
        const message = `There is no such model. The names are: ${models.map(({ id }) => id).join(', ')}.`;
        throw new ApiError(404, 'model_not_found', message);
      },
    );
  }

  for (const prefix of ['', '/v1']) {
    api.get(
      `${prefix}/queue/:id`,
      { schema: { ...describe('client', 'See what became of a held request', OwnItem), params: ById } },
      async (request) => {
        const { id } = request.params;
        const item = await items.get(service.app.store, id);
        if (item?.client !== request.caller)
          throw new ApiError(404, 'item_not_found', `This client has no queue item ${id}.`);
        const resolution = await releasable(service.app, id);
        const { status, reason } = item;
        if (await awaitsRecheck(service.app, resolution))
          return { id, status: 'open' as const, reason, answer: null, withdrawn: false };
        return {
          id,
          status,
          reason,
          answer: resolution?.answer ?? null,
          withdrawn: status === 'resolved' && !resolution,
        };
      },
    );
  }
}
