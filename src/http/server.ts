import { randomBytes } from 'node:crypto';
import { STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import swagger from '@fastify/swagger';
import { type TypeBoxTypeProvider, TypeBoxValidatorCompiler } from '@fastify/type-provider-typebox';
import { fastify } from 'fastify';
import type { Service } from '../app/service.ts';
import { VERSION } from '../app/version.ts';
import { consoleRoutes } from '../console/routes.ts';
import { countsFor } from '../json/counts.ts';
import { scanJson } from '../json/scan.ts';
import { PROTOCOLS } from '../protocol/index.ts';
import { openAiError } from '../protocol/openai-error.ts';
import { checkHost, enforceRoles } from './access.ts';
import { adminAccessRoutes } from './admin-access.ts';
import { adminAuditRoutes } from './admin-audit.ts';
import { adminDryRunRoutes } from './admin-dry-run.ts';
import { adminFixtureRoutes } from './admin-fixtures.ts';
import { adminModelRoutes } from './admin-models.ts';
import { adminQueueRoutes } from './admin-queue.ts';
import { adminReportRoutes } from './admin-report.ts';
import type { Admission } from './admission.ts';
import type { Api } from './api.ts';
import { clientRoutes } from './client.ts';
import { errorShapeFor } from './error-shape.ts';
import { ApiError, problemOf, sendProblem } from './errors.ts';
import { inferenceRoutes } from './inference.ts';
import { publicRoutes } from './public-routes.ts';
import { refuseStoredResponses } from './stored-responses.ts';

const ADMIN_BODY_BYTES = 2 * 1024 * 1024;

/** For a request that Node's parser gave up on, before Fastify saw it. */
function refuseConnection(error: Error & { code?: string }, socket: Socket): void {
  const problem =
    error.code === 'ERR_HTTP_REQUEST_TIMEOUT'
      ? { status: 408, code: 'client_too_slow', message: 'The request did not arrive in time (timeouts.client).' }
      : {
          status: error.code === 'HPE_HEADER_OVERFLOW' ? 431 : 400,
          code: 'invalid_request',
          message: `The request is not valid HTTP: ${error.message}.`,
        };
  const body = openAiError(problem);
  const head = `HTTP/1.1 ${problem.status} ${STATUS_CODES[problem.status]}\r\ncontent-type: application/json\r\ncontent-length: ${Buffer.byteLength(body)}\r\nconnection: close`;
  if (socket.writable && socket.writableLength === 0) socket.write(`${head}\r\n\r\n${body}`);
  socket.destroy();
}

function adminRoutes(api: Api, service: Service): void {
  enforceRoles(api, service);
  api.addHook('onRequest', async (_request, reply) => {
    reply.header('cache-control', 'no-store');
  });
  api.addContentTypeParser('application/json', { parseAs: 'buffer' }, async (_request: unknown, bytes: Buffer) => {
    if (bytes.length === 0) return undefined;
    const { nesting } = service.app.config.limits;
    const scan = scanJson(bytes, { maxDepth: nesting, counts: countsFor(bytes.length), findDuplicates: true });
    if (scan.kind === 'too_many') throw new ApiError(413, 'request_too_large', `The body has more than ${scan.limit}.`);
    if (scan.kind === 'too_deep')
      throw new ApiError(413, 'too_deep', `The body nests deeper than ${nesting} levels (limits.nesting).`);
    if (scan.kind === 'invalid')
      throw new ApiError(400, 'invalid_json', `The body is not valid JSON, at byte ${scan.at}.`);
    if (scan.duplicate !== undefined)
      throw new ApiError(
        400,
        'invalid_json',
        `The body has the key ${JSON.stringify(scan.duplicate.slice(0, 100))} twice.`,
      );
    return JSON.parse(bytes.toString());
  });
  api.addHook('preValidation', async (request) => {
    request.body ??= {};
  });
  adminAccessRoutes(api, service);
  adminModelRoutes(api, service);
  adminAuditRoutes(api, service);
  adminDryRunRoutes(api, service);
  adminQueueRoutes(api, service);
  adminFixtureRoutes(api, service);
  adminReportRoutes(api, service);
}

/** The HTTP interface, not yet listening. */
export async function buildServer(service: Service, admission: Admission): Promise<Api> {
  const instance = `req_${randomBytes(6).toString('hex')}`;
  let requests = 0;
  const api: Api = fastify({
    bodyLimit: ADMIN_BODY_BYTES,
    // A request that arrives on an open connection during a shutdown is still served.
    return503OnClosing: false,
    forceCloseConnections: false,
    http: { connectionsCheckingInterval: 1000 },
    routerOptions: { ignoreDuplicateSlashes: true, ignoreTrailingSlash: true, maxParamLength: 1000 },
    genReqId: () => instance + (requests++).toString(36),
    clientErrorHandler: refuseConnection,
    frameworkErrors: (error, _request, reply) => sendProblem(reply, problemOf(service.app.log, error)),
  }).withTypeProvider<TypeBoxTypeProvider>();

  api.setValidatorCompiler(TypeBoxValidatorCompiler);
  // The response schemas type the handlers and describe the API. Compiling serializers from them would only slow the start.
  api.setSerializerCompiler(() => JSON.stringify);
  api.removeAllContentTypeParsers();
  api.decorateRequest('caller', '');
  api.addHook('onRequest', (request, _reply, done) => {
    checkHost(request, service.app.config);
    done();
  });
  api.setErrorHandler((error, request, reply) =>
    sendProblem(reply, problemOf(service.app.log, error), errorShapeFor(request)),
  );
  api.setNotFoundHandler(({ method, url }) => {
    throw new ApiError(
      404,
      'not_found',
      `There is no ${method} ${url.split('?')[0]?.slice(0, 200)}. Requests go to POST /v1/chat/completions, /v1/responses or /v1/messages, and the console is at /console; /openapi.json lists the rest.`,
    );
  });

  const bearer = { type: 'http', scheme: 'bearer' } as const;
  await api.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'canarygate', version: VERSION },
      components: {
        securitySchemes: {
          client: { ...bearer, description: 'The key may also come as `x-api-key` or `api-key`.' },
          admin: bearer,
        },
      },
    },
  });
  publicRoutes(api, service, admission);
  refuseStoredResponses(api);
  api.register(consoleRoutes);
  for (const protocol of PROTOCOLS)
    api.register(async (scope: Api) => inferenceRoutes(scope, protocol, service, admission));
  api.register(async (scope: Api) => clientRoutes(scope, service));
  api.register(async (scope: Api) => adminRoutes(scope, service), { prefix: '/admin' });
  return api;
}
