import type { FastifyReply, FastifyRequest } from 'fastify';
import type { App } from '../app/assemble.ts';
import type { Service } from '../app/service.ts';
import type { Route } from '../config/types.ts';
import { unsupportedApi } from '../gateway/apis.ts';
import { handle, policyFor } from '../gateway/handle.ts';
import type { RequestContext, Result } from '../gateway/types.ts';
import { sessionOf } from '../protocol/conversation.ts';
import type { Protocol } from '../protocol/types.ts';
import { CHECKOUT_HEADER, parseCheckout } from '../queue/checkout.ts';
import { identify } from './access.ts';
import type { Admission, Permit } from './admission.ts';
import { type Api, CLIENT_PREFIXES, namedRoute } from './api.ts';
import { admitClient } from './client-limits.ts';
import { describeInference } from './describe-inference.ts';
import { ApiError, problemOf } from './errors.ts';
import { forwardedOf } from './forwarded.ts';
import { hangUpSignal } from './hang-up.ts';
import { readRef } from './ref.ts';
import { Responder } from './respond.ts';
import { sideRoutes } from './side-routes.ts';
import { refuseBackground } from './stored-responses.ts';

declare module 'fastify' {
  interface FastifyRequest {
    permit: Permit | undefined;
  }
}

const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/;

function contextOf(app: App, protocol: Protocol, request: FastifyRequest, signal: AbortSignal): RequestContext {
  const read = protocol.parse((request.body as Buffer | undefined) ?? Buffer.alloc(0), app.config.limits.nesting);
  if (read.kind === 'invalid')
    throw new ApiError(
      read.code === 'too_deep' || read.code === 'request_too_large' ? 413 : 400,
      read.code,
      read.message,
      { param: read.param },
    );
  const route = app.router.routeOf(read.request, namedRoute(app, request));
  if (!route) {
    const message = `No route takes this request. Its "model" should be one of: ${app.router.modelNames.join(', ')}, and its first message must fit that route's "match", if it has one. Or name the route in the base URL: /routes/NAME/v1.`;
    throw new ApiError(404, 'model_not_found', message, { param: 'model' });
  }
  read.request.forwarded = forwardedOf(request);
  const trace = request.headers.traceparent;
  const traceparent = typeof trace === 'string' && TRACEPARENT.test(trace) ? trace : undefined;
  refuseBackground(route, read.request);
  const session = sessionOf(request.headers);
  const ref = readRef(request);
  const checkout = parseCheckout(request.headers[CHECKOUT_HEADER]);
  return {
    id: request.id,
    ref,
    checkout,
    session,
    route,
    client: request.caller,
    request: read.request,
    signal,
    traceparent,
  };
}

/** The route of a request whose body is unread or unreadable, or whose URL misspells it, where that is beyond doubt. */
function evidentRoute({ config, router }: App, request: FastifyRequest): Route | undefined {
  const { route } = request.params as { route?: string };
  const named = route === undefined ? undefined : config.routes.get(route);
  return named ?? (config.routes.size === 1 ? router.fallback : undefined);
}

/** One API's requests for a reply. The body stays bytes, so this needs a scope of its own. */
export function inferenceRoutes(api: Api, protocol: Protocol, service: Service, admission: Admission): void {
  api.decorateRequest('permit', undefined);
  api.removeAllContentTypeParsers();
  api.addContentTypeParser('application/json', (request, _payload, done) => {
    admission.readBody(request.raw, request.permit as Permit, service.app.config.limits, done);
  });

  api.addHook('onRequest', (request, { raw: response }, done) => {
    const { config, now } = service.app;
    request.caller = identify(request, config, 'clients');
    const encoding = request.headers['content-encoding'];
    if (encoding !== undefined && encoding !== 'identity')
      throw new ApiError(415, 'unsupported_encoding', 'Send the request uncompressed.');
    const permit = admission.admit(
      request.caller,
      Number(request.headers['content-length'] ?? 0),
      config.limits,
      now(),
    );
    request.permit = permit;
    // Once, since a pipelined response whose client has gone can be told so twice.
    response.once('close', () => admission.release(permit));
    done();
  });

  api.setErrorHandler((error, request, reply) => {
    const { app } = service;
    const problem = problemOf(app.log, error);
    app.metrics.refusals.inc({ code: problem.code });
    app.log.warn({ requestId: request.id, client: request.caller || undefined, code: problem.code }, 'refused');
    const pastALimit = problem.status === 413 || problem.status === 429 || problem.status === 503;
    const noticed =
      !request.routeOptions.config.side &&
      (pastALimit || problem.code === 'model_not_found' || problem.code === 'invalid_ref');
    new Responder(app, reply, protocol, noticed ? evidentRoute(app, request) : undefined).refuse(problem);
  });

  const complete = async (request: FastifyRequest, reply: FastifyReply): Promise<void> => {
    const startedAt = performance.now();
    const { app } = service;
    const permit = request.permit as Permit;
    const context = contextOf(app, protocol, request, hangUpSignal(request.raw.socket));
    const responder = new Responder(app, reply, protocol, context.route, context.request);
    admission.hold(permit);
    let result: Result;
    try {
      await app.limiter.catchUp(context.client);
      admitClient(app, reply, context);
      app.events.emit('arrived', context);
      const policy = policyFor(app, context, responder.sink);
      if ('withholds' in policy && policy.withholds) responder.keepAlive();
      result = unsupportedApi(context) ?? ('kind' in policy ? policy : await handle(app, context, policy));
    } catch (error) {
      result = { kind: 'refused', ...problemOf(app.log, error) };
    }
    admission.release(permit);
    responder.send(result, context.providerRequestId);
    app.events.emit(result.kind, { context, result, seconds: (performance.now() - startedAt) / 1000 } as never);
  };

  for (const prefix of CLIENT_PREFIXES) {
    const schema = describeInference(protocol);
    // The protocol checks these fields in the bytes. Parsing a large body to validate it would double the request's cost.
    api.post(prefix + protocol.path, { schema, validatorCompiler: () => () => true }, complete);
  }
  sideRoutes(api, protocol, service, (app, request, signal) => contextOf(app, protocol, request, signal));
}
