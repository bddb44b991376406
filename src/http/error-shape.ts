import type { FastifyRequest } from 'fastify';
import { messages } from '../protocol/messages/index.ts';
import { openAiError } from '../protocol/openai-error.ts';
import type { Protocol } from '../protocol/types.ts';

const MESSAGES_PATH = /^[^?]*\/messages(?:[/?]|$)/;

/** How to word an error for a request that reached no API's own endpoint. Anthropic's clients name their version in every request. */
export function errorShapeFor({ headers, url }: FastifyRequest): Protocol['renderError'] {
  return headers['anthropic-version'] !== undefined || MESSAGES_PATH.test(url) ? messages.renderError : openAiError;
}
