import type { FastifyReply, FastifyRequest, HTTPMethods } from 'fastify';
import type { Route } from '../config/types.ts';
import { declaredBy } from '../protocol/declared.ts';
import type { ModelRequest } from '../protocol/types.ts';
import { type Api, CLIENT_PREFIXES } from './api.ts';
import { ApiError } from './errors.ts';

const STORED: [HTTPMethods[], string][] = [
  [['GET', 'DELETE'], '/responses/*'],
  [['POST'], '/responses/:id/cancel'],
  [['GET', 'POST', 'DELETE'], '/conversations'],
  [['GET', 'POST', 'DELETE'], '/conversations/*'],
];

/** 400, since a client takes a 404 to mean that the response has expired. */
async function refuseStored(): Promise<never> {
  throw new ApiError(
    400,
    'unsupported_endpoint',
    "canarygate does not relay a provider's stored responses or conversations: a reply read from there would pass no contract and no halt. " +
      'Take the reply from POST /responses, and continue it with "previous_response_id" or by sending its items back.',
  );
}

/** At a 426, Codex asks again over HTTP. */
async function refuseWebSocket(_request: FastifyRequest, reply: FastifyReply): Promise<never> {
  reply.header('connection', 'close');
  throw new ApiError(
    426,
    'unsupported_endpoint',
    'canarygate serves no WebSocket. Send the request to POST /responses.',
  );
}

/** The ways in the Responses API to get a reply other than as the answer to its request. Each is refused before its body is read. */
export function refuseStoredResponses(api: Api): void {
  const schema = { hide: true };
  for (const prefix of CLIENT_PREFIXES) {
    api.get(`${prefix}/responses`, { schema }, refuseWebSocket);
    for (const [method, path] of STORED) {
      api.route({ method, url: prefix + path, schema, onRequest: refuseStored, handler: refuseStored });
    }
  }
}

/**
 * In background mode the client fetches its reply later, which is refused above, so that is said before a model is paid
 * for. A stream carries the reply itself. It passes where nothing is enforced, and so nothing is kept from the client.
 */
export function refuseBackground(route: Route, request: ModelRequest): void {
  if (!request.background) return;
  const enforced = route.mode === 'enforce' && route.contract?.bind(declaredBy(request)).kind === 'enforced';
  if (request.stream && !enforced) return;
  const message = enforced
    ? `The route ${route.name} judges each reply before it is delivered, so it has no background mode. Leave out "background": a slow reply's connection is kept alive.`
    : 'canarygate does not relay the fetching of a background response. Set "stream" too, or leave out "background".';
  throw new ApiError(400, 'unsupported_parameter', message, { param: 'background' });
}
