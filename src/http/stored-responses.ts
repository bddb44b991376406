import type { FastifyReply, FastifyRequest, HTTPMethods } from 'fastify';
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
