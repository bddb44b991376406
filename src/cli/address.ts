import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { isLoopback } from '../config/access.ts';
import type { AdminEndpoint } from '../config/admin-endpoint.ts';
import type { Source } from '../config/find.ts';
import { variable } from '../config/variables.ts';
import { adminTokenPath } from './admin-token.ts';
import { CannotRun } from './exit.ts';
import type { RemoteOptions } from './options.ts';

export interface Credential {
  token: string;
  /** Where it came from, for when the gateway refuses it. */
  origin: string;
}

const WILDCARDS: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

/** Read only when flags and variables leave something open, so a broken file does not stand between a person and a halt. */
const whereabouts = async (source: Source): Promise<AdminEndpoint> =>
  (await import('../config/admin-endpoint.ts')).loadAdminEndpoint(source);

function ownAddress({ listen }: AdminEndpoint): URL {
  const host = WILDCARDS[listen.host] ?? listen.host;
  return new URL(`http://${isIPv6(host) ? `[${host}]` : host}:${listen.port}`);
}

export async function addressOf(options: RemoteOptions, source: Source): Promise<URL> {
  const given = options.url ?? variable(source.env, 'CANARYGATE_URL');
  if (given === undefined) {
    const own = ownAddress(await whereabouts(source));
    if (own.port === '0')
      throw new CannotRun('The gateway takes any free port (port 0), so give its address with --url.');
    return own;
  }
  const url = /^https?:\/\//i.test(given) ? URL.parse(given) : null;
  if (!url || url.username || url.password || url.search)
    throw new CannotRun(
      `${options.url === undefined ? 'CANARYGATE_URL' : '--url'} must be like http://127.0.0.1:8080, with no credentials or query.`,
    );
  // Bots are given the address with /v1, so that is the one people have to hand.
  url.pathname = url.pathname.replace(/\/v1\/?$/, '');
  return url;
}

function chooseAdmin(admins: AdminEndpoint['admins'], name: string | undefined): Credential {
  const names = [...admins.keys()];
  if (name !== undefined && !admins.has(name))
    throw new CannotRun(`The configuration has no admin "${name}". It has ${names.join(', ') || 'none'}.`);
  const wanted = name === undefined ? names : [name];
  const [chosen, other] = wanted.filter((each) => admins.get(each) !== undefined);
  if (other)
    throw new CannotRun(`The audit log records who acts, so say who you are: --as ${names.join(' or --as ')}.`);
  if (chosen === undefined)
    throw new CannotRun(
      `This shell lacks the token of ${wanted.join(' or ')}. Set the variable that auth.admins names.`,
    );
  return { token: admins.get(chosen) as string, origin: `auth.admins.${chosen}` };
}

export async function credentialFor(url: URL, options: RemoteOptions, source: Source): Promise<Credential> {
  const own = variable(source.env, 'ADMIN_TOKEN');
  if (own && options.as === undefined) return { token: own, origin: 'ADMIN_TOKEN' };
  const found = await whereabouts(source);
  if (found.admins.size > 0 || options.as !== undefined) return chooseAdmin(found.admins, options.as);

  if (!isLoopback(url.hostname) && url.origin !== ownAddress(found).origin)
    throw new CannotRun(`Set ADMIN_TOKEN for ${url.origin}. A generated token is sent only to this machine's gateway.`);
  const path = adminTokenPath(found);
  if (!existsSync(path))
    throw new CannotRun(`There is no admin token in ${path}. Set ADMIN_TOKEN, or run this in the gateway's folder.`);
  return { token: readFileSync(path, 'utf8').trim(), origin: path };
}
