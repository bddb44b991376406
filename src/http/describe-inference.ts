import { Type } from '@sinclair/typebox';
import type { FastifySchema } from 'fastify';
import type { Protocol } from '../protocol/types.ts';
import { describe } from './api.ts';

const header = (description: string) => Type.Optional(Type.String({ description }));

/** How the OpenAPI page shows one API's request for a reply. */
export function describeInference({ name, schemas }: Protocol): FastifySchema {
  const events = Type.String({
    description: 'With `stream`. Under a contract, no part of a reply comes before it is judged.',
  });
  const queueId = header('The queue item, for a hold, a notice or an answer from the queue');
  const delivered = {
    description: schemas.reply.description,
    headers: {
      'x-canarygate-model': header('The model that answered, or `manual` or `notice`'),
      'x-canarygate-queue-id': queueId,
    },
    content: { 'application/json': { schema: schemas.reply }, 'text/event-stream': { schema: events } },
  };
  const failed = {
    description: 'A hold, whose `code` is `held_for_review`, or another error',
    headers: { 'x-canarygate-queue-id': queueId },
    content: { 'application/json': { schema: schemas.error } },
  };
  return {
    ...describe('client', `Ask a model, in the ${name} API`, schemas.reply),
    body: schemas.request,
    response: { 200: delivered, default: failed },
  };
}
