import type { TypeBoxTypeProvider } from '@fastify/type-provider-typebox';
import { type TSchema, Type } from '@sinclair/typebox';
import type {
  FastifyBaseLogger,
  FastifyInstance,
  FastifyRequest,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from 'fastify';
import type { App } from '../app/assemble.ts';
import type { Role } from '../config/roles.ts';
import type { Route } from '../config/types.ts';
import { ErrorBody } from '../protocol/openai-error.ts';
import { REF_BYTES } from '../usage/ref.ts';
import { ApiError } from './errors.ts';

export type Api = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  TypeBoxTypeProvider
>;

/** Any of these may be a client's base URL. */
export const CLIENT_PREFIXES = ['', '/v1', '/routes/:route', '/routes/:route/v1'];

export const Id = Type.String({ pattern: '^[\\w-]{1,64}$', 'x-expected': 'an id' });
export const ById = Type.Object({ id: Id });
export const Reason = Type.String({
  pattern: '\\S',
  maxLength: 2000,
  'x-expected': 'a reason, of up to 2,000 characters',
});
export const SoughtRef = Type.Optional(
  Type.String({
    pattern: '\\S',
    maxLength: REF_BYTES,
    description: 'Only those whose ref holds this text',
    'x-expected': `part of a ref, of up to ${REF_BYTES} characters`,
  }),
);
export const Paging = {
  limit: Type.Optional(Type.Integer({ minimum: 1, maximum: 500, description: '50 unless given' })),
  cursor: Type.Optional(Id),
};
export const PAGE = 50;
export const EXACT = { additionalProperties: false };

export interface Description<T = TSchema> {
  'x-role'?: Role;
  tags: string[];
  summary: string;
  security: Record<string, string[]>[];
  response: { 200: T; default: typeof ErrorBody };
}

/** The part of a route's schema that says who may call it, what it does and what it answers. For an admin, `who` is the least role. */
export function describe<T extends TSchema>(who: 'open' | 'client' | Role, summary: string, answer: T): Description<T> {
  const role = who === 'open' || who === 'client' ? undefined : who;
  const access = role ? 'admin' : who;
  return {
    ...(role && { 'x-role': role }),
    tags: [access],
    summary,
    security: access === 'open' ? [] : [{ [access]: [] }],
    response: { 200: answer, default: ErrorBody },
  };
}

export function routeNamed({ config }: App, name: string): Route {
  const route = config.routes.get(name);
  if (!route)
    throw new ApiError(
      404,
      'model_not_found',
      `There is no such route. The routes are: ${[...config.routes.keys()].join(', ')}.`,
    );
  return route;
}

/** The route in a `/routes/NAME/…` URL. */
export function namedRoute(app: App, request: FastifyRequest): Route | undefined {
  const { route } = request.params as { route?: string };
  return route === undefined ? undefined : routeNamed(app, route);
}
