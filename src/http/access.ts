import { hash } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { isLoopback } from '../config/access.ts';
import type { Config } from '../config/types.ts';
import { ApiError } from './errors.ts';

declare module 'fastify' {
  interface FastifyRequest {
    /** The name of the client or the admin. */
    caller: string;
  }
}

type Role = keyof Config['auth'];

/** The one client of a gateway that has no client keys. */
const ANONYMOUS = 'anonymous';

const namesByHash = new WeakMap<Record<string, string>, Map<string, string>>();

// Tokens are looked up by their hashes, so the time that a look-up takes says nothing of them.
function namesOf(tokens: Record<string, string>): Map<string, string> {
  let names = namesByHash.get(tokens);
  if (!names) {
    names = new Map(Object.entries(tokens).map(([name, token]) => [hash('sha256', token), name]));
    namesByHash.set(tokens, names);
  }
  return names;
}

/** Who is calling, in this role. */
export function identify(request: FastifyRequest, { auth }: Config, role: Role): string {
  const names = namesOf(auth[role]);
  if (role === 'clients' && names.size === 0) return ANONYMOUS;
  const { authorization } = request.headers;
  const token = authorization?.slice(0, 7).toLowerCase() === 'bearer ' ? authorization.slice(7).trim() : undefined;
  const name = token && names.get(hash('sha256', token));
  if (name) return name;
  const wanted =
    role === 'clients'
      ? "one of the gateway's client keys (GATEWAY_API_KEY or auth.clients), not a provider's key"
      : 'an admin token (ADMIN_TOKEN or auth.admins)';
  const problem = token ? 'The bearer token is not known.' : 'The request has no "Authorization: Bearer" header.';
  throw new ApiError(401, 'invalid_api_key', `${problem} It needs ${wanted}.`);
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
