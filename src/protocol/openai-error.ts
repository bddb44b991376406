import { type Static, Type } from '@sinclair/typebox';
import { OrNull } from '../json/shapes.ts';
import type { Problem } from './types.ts';

export const ErrorBody = Type.Object(
  {
    error: Type.Object({
      message: Type.String(),
      type: Type.String(),
      param: OrNull(Type.String()),
      code: Type.String(),
      reason: Type.Optional(Type.String({ description: 'For `held_for_review`' })),
      queue_id: Type.Optional(Type.String({ description: 'For `held_for_review`' })),
    }),
  },
  { description: "An error, in OpenAI's shape" },
);
export type ErrorBody = Static<typeof ErrorBody>;

const TYPES: Record<number, string> = { 401: 'authentication_error', 403: 'permission_error', 429: 'rate_limit_error' };

/** Also the shape of the gateway's own API's errors. */
export function openAiError({ status, code, message, param, details }: Problem): string {
  const type = TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'server_error');
  return JSON.stringify({ error: { message, type, param: param ?? null, code, ...details } } satisfies ErrorBody);
}
