import { Type } from '@sinclair/typebox';
import type { FastifyRequest } from 'fastify';
import type { App } from '../app/assemble.ts';
import type { Service } from '../app/service.ts';
import { unsupportedApi } from '../gateway/apis.ts';
import { handle } from '../gateway/handle.ts';
import { SidePolicy } from '../gateway/side.ts';
import type { RequestContext } from '../gateway/types.ts';
import { SIDE_ENDPOINTS } from '../protocol/side-endpoints.ts';
import type { Protocol } from '../protocol/types.ts';
import { type Api, CLIENT_PREFIXES, describe } from './api.ts';
import { admitClient } from './client-limits.ts';
import { ApiError } from './errors.ts';
import { hangUpSignal } from './hang-up.ts';
import { Responder } from './respond.ts';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** A side endpoint's client expects no reply, so it never gets a notice. */
    side?: boolean;
  }
}

type ContextOf = (app: App, request: FastifyRequest, signal: AbortSignal) => RequestContext;

const Result = Type.Object({}, { description: "The provider's result, as it came" });

/** An API's side endpoints. They go in its own scope, whose hooks check the client and its limits. They count as no request of a route's. */
export function sideRoutes(api: Api, protocol: Protocol, service: Service, contextOf: ContextOf): void {
  for (const side of SIDE_ENDPOINTS.filter(({ api: name }) => name === protocol.name)) {
    const schema = { ...describe('client', side.summary, Result), body: protocol.schemas.request };
    const options = { schema, config: { side: true }, validatorCompiler: () => () => true };
    for (const prefix of CLIENT_PREFIXES) {
      api.post(prefix + side.path, options, async (request, reply): Promise<never | undefined> => {
        const { app } = service;
        const context = contextOf(app, request, hangUpSignal(request.raw.socket));
        admitClient(app, reply, context);
        if (context.request.stream)
          throw new ApiError(400, 'invalid_value', `${side.path} is never streamed.`, { param: 'stream' });
        const result = unsupportedApi(context) ?? (await handle(app, context, new SidePolicy(app, context, side)));
        new Responder(app, reply, protocol, undefined, context.request).send(result);
        const { id: requestId, route, client } = context;
        app.log.info({ requestId, route: route.name, client, path: side.path, outcome: result.kind }, 'relayed');
        return undefined;
      });
    }
  }
}
