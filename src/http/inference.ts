import { Type } from '@sinclair/typebox';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { App } from '../app/assemble.ts';
import type { Service } from '../app/service.ts';
import type { Route } from '../config/types.ts';
import { handle } from '../gateway/handle.ts';
import { LookUp } from '../gateway/look-up.ts';
import { handlePlain, type Streamed } from '../gateway/passthrough.ts';
import type { Held, Refused, Reply, RequestContext } from '../gateway/types.ts';
import { readRequest } from '../protocol/request.ts';
import { identify } from './access.ts';
import type { Admission, Permit } from './admission.ts';
import { type Api, CLIENT_PREFIXES, describe, namedRoute } from './api.ts';
import { ApiError, problemOf } from './errors.ts';
import { endStream, sendHold, sendRefusal, sendReply, sinkFor } from './respond.ts';

declare module 'fastify' {
  interface FastifyRequest {
    permit: Permit | undefined;
  }
}

type Result = Reply | Streamed | Held | Refused;

const ChatBody = Type.Object(
  {
    model: Type.Optional(Type.String({ description: "A route's name or alias. It never picks a model." })),
    messages: Type.Array(Type.Object({ role: Type.String() }), { minItems: 1 }),
    stream: Type.Optional(Type.Boolean()),
    n: Type.Optional(Type.Integer({ minimum: 1 })),
  },
  { description: "OpenAI's chat request. Other fields go upstream as they are." },
);
const ChatCompletion = Type.Object(
  { choices: Type.Array(Type.Unknown()) },
  { description: "OpenAI's chat completion, or its event stream" },
);

const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/;

function liveOf(app: App, request: FastifyRequest, body: Buffer, { cancellation }: Permit): RequestContext {
  const read = readRequest(body, app.config.limits.nesting);
  if (read.kind === 'invalid')
    throw new ApiError(read.code === 'too_deep' ? 413 : 400, read.code, read.message, { param: read.param });
  const route = app.router.routeOf(read.request, namedRoute(app, request));
  if (!route) {
    const message = `No route takes this request. Its "model" should be one of: ${app.router.modelNames.join(', ')}, and its first message must fit that route's "match", if it has one.`;
    throw new ApiError(404, 'model_not_found', message, { param: 'model' });
  }
  const trace = request.headers.traceparent;
  const traceparent = typeof trace === 'string' && TRACEPARENT.test(trace) ? trace : undefined;
  return { id: request.id, route, client: request.caller, request: read.request, cancellation, traceparent };
}

function send(app: App, reply: FastifyReply, { route, request }: RequestContext, result: Result): void {
  if (result.kind === 'reply') sendReply(app, reply, request, result);
  else if (result.kind === 'streamed') endStream(app, reply);
  else if (result.kind === 'held') sendHold(app, reply, route, request, result);
  else sendRefusal(app, reply, route, request, result);
}

function report(
  { log, metrics, recent, usageStats, now }: App,
  { id, route: { name: route }, client }: RequestContext,
  result: Result,
  seconds: number,
): void {
  const ms = Math.round(seconds * 1000);
  const outcome = result.kind === 'held' || result.kind === 'refused' ? result.kind : 'delivered';
  metrics.requests.add(route, outcome, seconds);
  usageStats.ended(route, outcome);
  if (result.kind === 'held') {
    recent.wasHeld(now());
    metrics.holds.inc({ route, reason: result.reason });
    log.warn({ requestId: id, route, client, reason: result.reason, queueId: result.queueId, ms }, outcome);
  } else if (result.kind === 'refused') {
    metrics.refusals.inc({ code: result.code });
    log.warn({ requestId: id, route, client, code: result.code, cause: result.cause, ms }, outcome);
  } else {
    recent.delivered();
    log.info({ requestId: id, route, client, model: result.model, ms }, outcome);
  }
}

/** The route of a request whose body is unread or unreadable, or whose URL misspells it, where that is beyond doubt. */
function evidentRoute({ config, router }: App, request: FastifyRequest): Route | undefined {
  const { route } = request.params as { route?: string };
  const named = route === undefined ? undefined : config.routes.get(route);
  return named ?? (config.routes.size === 1 ? router.fallback : undefined);
}

/** `POST /chat/completions`. The body stays bytes, so this needs a scope of its own. */
export function chatRoutes(api: Api, service: Service, admission: Admission): void {
  api.decorateRequest('ticket', undefined);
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
    response.once('close', () => {
      if (!response.writableEnded) permit.cancellation.cancel();
      admission.release(permit);
    });
    done();
  });

  api.setErrorHandler((error, request, reply) => {
    const { app } = service;
    const problem = problemOf(app, error);
    app.metrics.refusals.inc({ code: problem.code });
    app.log.warn({ requestId: request.id, client: request.caller || undefined, code: problem.code }, 'refused');
    const pastALimit = problem.status === 413 || problem.status === 429 || problem.status === 503;
    const noticed = pastALimit || problem.code === 'model_not_found';
    sendRefusal(app, reply, noticed ? evidentRoute(app, request) : undefined, undefined, problem);
  });

  const complete = async (request: FastifyRequest, reply: FastifyReply): Promise<void> => {
    const startedAt = performance.now();
    const { app } = service;
    const permit = request.permit as Permit;
    const body = (request.body as Buffer | undefined) ?? Buffer.alloc(0);
    const expected = evidentRoute(app, request);
    const begun = expected?.contract ? new LookUp(app, expected, request.caller, body) : undefined;
    const context = liveOf(app, request, body, permit);
    const { contract } = context.route;
    admission.hold(permit);
    let result: Result;
    try {
      result = await (contract
        ? handle(app, context, contract, begun)
        : handlePlain(app, context, sinkFor(app, reply)));
    } catch (error) {
      result = { kind: 'refused', ...problemOf(app, error) };
    }
    admission.release(permit);
    send(app, reply, context, result);
    report(app, context, result, (performance.now() - startedAt) / 1000);
  };

  for (const prefix of CLIENT_PREFIXES) {
    const schema = { ...describe('client', 'Ask for a chat completion', ChatCompletion), body: ChatBody };
    // `readRequest` checks these fields in the bytes. Parsing a large body to validate it would double the request's cost.
    api.post(`${prefix}/chat/completions`, { schema, validatorCompiler: () => () => true }, complete);
  }
}
