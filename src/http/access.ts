import { hash } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { withoutText } from '../admin/without-text.ts';
import type { Service } from '../app/service.ts';
import { isLoopback } from '../config/access.ts';
import { ANONYMOUS, type Auth } from '../config/auth.ts';
import { allows, type Role } from '../config/roles.ts';
import type { Config } from '../config/types.ts';
import type { Api, Description } from './api.ts';
import { ApiError } from './errors.ts';

declare module 'fastify' {
  interface FastifyRequest {
    /** The name of the client or the admin. */
    caller: string;
    /** Only under /admin. */
    role: Role;
  }
}

const namesByHash = new WeakMap<Auth[keyof Auth], Map<string, string>>();

// Tokens are looked up by their hashes, so the time that a look-up takes says nothing of them.
function namesOf(callers: Auth[keyof Auth]): Map<string, string> {
  let names = namesByHash.get(callers);
  if (!names) {
    names = new Map(Object.entries(callers).map(([name, each]) => [hash('sha256', each.key ?? each.token), name]));
    namesByHash.set(callers, names);
  }
  return names;
}

function tokensOf({ headers }: FastifyRequest, kind: keyof Auth): string[] {
  const bearer = /^bearer +(.*)/i.exec(headers.authorization ?? '')?.[1];
  const given = kind === 'clients' ? [bearer, headers['x-api-key'], headers['api-key']] : [bearer];
  return given.filter((token): token is string => typeof token === 'string' && token !== '');
}

const unauthorized = (message: string): ApiError => new ApiError(401, 'invalid_api_key', message);

/** Who is calling. An SDK may fill a second header with a placeholder or a provider's key, so one known key is enough. */
export function identify(request: FastifyRequest, { auth }: Config, kind: keyof Auth): string {
  const names = namesOf(auth[kind]);
  if (kind === 'clients' && names.size === 0) return ANONYMOUS;
  const tokens = tokensOf(request, kind);
  const known = tokens.map((token) => names.get(hash('sha256', token)));
  const name = known.find(Boolean);
  const other = known.find((each) => each && each !== name);
  if (other) throw unauthorized(`The request has the keys of two clients, ${name} and ${other}. Send only one.`);
  if (name) return name;
  if (kind === 'admins') {
    const problem = tokens[0] ? 'The bearer token is not known.' : 'The request has no "Authorization: Bearer" header.';
    throw unauthorized(`${problem} It needs an admin token (ADMIN_TOKEN or auth.admins).`);
  }
  const problem = tokens[0]
    ? 'The key is not known.'
    : 'The request has no "Authorization: Bearer", "x-api-key" or "api-key" header.';
  throw unauthorized(
    `${problem} It needs one of the gateway's client keys (GATEWAY_API_KEY or auth.clients), not a provider's key.`,
  );
}

export function requireRole({ caller, role }: FastifyRequest, needed: Role): void {
  if (!allows(role, needed))
    throw new ApiError(403, 'forbidden_role', `This needs the role ${needed}, and ${caller} has the role ${role}.`);
}

const descriptionOf = (request: FastifyRequest): Partial<Description> =>
  (request.routeOptions.schema ?? {}) as Partial<Description>;

/** Guards every endpoint of a scope. One that declares no role is for operators, and no answer gives a viewer any text. */
export function enforceRoles(api: Api, service: Service): void {
  api.decorateRequest('role', 'viewer');
  api.addHook('onRequest', async (request) => {
    const { config } = service.app;
    request.caller = identify(request, config, 'admins');
    request.role = config.auth.admins[request.caller]?.role ?? 'viewer';
    requireRole(request, descriptionOf(request)['x-role'] ?? 'operator');
  });
  api.addHook('preSerialization', async (request, _reply, answer) =>
    allows(request.role, 'reviewer') ? answer : withoutText(answer, descriptionOf(request).response?.[200]),
  );
}

/** Without client keys, only the Host header tells a local program from a web page whose own name has been pointed at this machine. */
export function checkHost(request: FastifyRequest, { auth }: Config): void {
  if (namesOf(auth.clients).size > 0 || isLoopback(request.hostname)) return;
  throw new ApiError(
    403,
    'forbidden_host',
    'A gateway with no client keys answers only to localhost or a loopback address. Set GATEWAY_API_KEY to use another name.',
  );
}
