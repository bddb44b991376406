import { isUtf8 } from 'node:buffer';
import type { FastifyRequest } from 'fastify';
import { REF_BYTES, REF_HEADER } from '../usage/ref.ts';
import { ApiError } from './errors.ts';

/** The client's name for its work. A long one is refused, since two that were cut short could pass for one. */
export function readRef({ headers }: FastifyRequest): string | undefined {
  const given = headers[REF_HEADER];
  if (typeof given !== 'string') return undefined;
  if (given.length > REF_BYTES)
    throw new ApiError(400, 'invalid_ref', `The ${REF_HEADER} header is longer than ${REF_BYTES} bytes.`);
  // Node reads a header as Latin-1. That is what fetch and Python send, while curl and Go send UTF-8.
  const bytes = Buffer.from(given, 'latin1');
  return (isUtf8(bytes) ? bytes.toString() : given).trim() || undefined;
}
