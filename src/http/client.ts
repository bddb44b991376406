import { Type } from '@sinclair/typebox';
import type { Service } from '../app/service.ts';
import { mayUse } from '../config/auth.ts';
import { releasable } from '../queue/answer.ts';
import { HoldReason, ItemStatus } from '../queue/item.ts';
import { items } from '../queue/tables.ts';
import { identify } from './access.ts';
import { type Api, ById, CLIENT_PREFIXES, describe, namedRoute } from './api.ts';
import { ApiError } from './errors.ts';

const ModelList = Type.Object({
  object: Type.Literal('list'),
  data: Type.Array(
    Type.Object({ id: Type.String(), object: Type.Literal('model'), created: Type.Integer(), owned_by: Type.String() }),
  ),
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

/** What a client may call besides chat. */
export function clientRoutes(api: Api, service: Service): void {
  api.addHook('onRequest', async (request) => {
    request.caller = identify(request, service.app.config, 'clients');
  });

  for (const prefix of CLIENT_PREFIXES) {
    api.get(
      `${prefix}/models`,
      { schema: describe('client', 'List the names that a request may give as `model`', ModelList) },
      async (request) => {
        const { auth, routes } = service.app.config;
        const route = namedRoute(service.app, request);
        const usable = (route ? [route] : [...routes.values()]).filter((each) =>
          mayUse(auth.clients[request.caller], each, routes),
        );
        const names = [...new Set(usable.flatMap(({ name, aliases }) => [name, ...aliases]))];
        return {
          object: 'list' as const,
          data: names.map((id) => ({ id, object: 'model' as const, created: 0, owned_by: 'canarygate' })),
        };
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
