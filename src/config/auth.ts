import { type Static, Type } from '@sinclair/typebox';
import { checkToken } from './access.ts';
import type { ConfigPath } from './config-path.ts';
import { amount, defaulted, named, oneOf, section, text, whole } from './fields.ts';
import { checkName } from './names.ts';
import { ROLES } from './roles.ts';
import { suggest } from './suggest.ts';
import type { Config, Route } from './types.ts';

/** The one client of a gateway that has no client keys. */
export const ANONYMOUS = 'anonymous';

export const PERIODS = ['hour', 'day', 'week', 'month'] as const;
export type Period = (typeof PERIODS)[number];

const Budget = section('What it may spend, over all replicas. Every model that it can reach needs a price.', {
  amount: amount("In the currency of the models' prices."),
  per: oneOf('A calendar period, in UTC. A week starts on Monday.', PERIODS),
});
export type Budget = Static<typeof Budget>;

const Client = section('A client with limits.', {
  key: text('Its key.'),
  routes: Type.Optional(
    Type.Array(text("A route's name."), {
      description: 'The routes that it may use. The default is all.',
      minItems: 1,
    }),
  ),
  rpm: Type.Optional(whole('Requests a minute, over all replicas.', 1)),
  budget: Type.Optional(Budget),
});
export type Client = Static<typeof Client>;

const Admin = section('An admin with a role.', {
  token: text('Its bearer token.'),
  role: oneOf('A viewer sees standing and counts, a reviewer also works the queue, and an operator does all.', ROLES),
});
export type Admin = Static<typeof Admin>;

export const AuthSettings = section('Who may call the gateway.', {
  clients: defaulted(named('Bots and jobs, by name.', Type.Union([text('Its key.'), Client])), {}),
  admins: defaulted(
    named('Those who use /admin and the console, by name.', Type.Union([text("An operator's token."), Admin])),
    {},
  ),
});

/** By name, with each short form spelled out. */
export interface Auth {
  clients: Record<string, Client>;
  admins: Record<string, Admin>;
}

export function authOf(settings: Static<typeof AuthSettings>, place: ConfigPath): Auth {
  const auth: Auth = { clients: {}, admins: {} };
  const owners = new Map<string, { kind: string; name: string }>();
  const check = (kind: 'client' | 'admin', name: string, token: string): void => {
    const here = place.at(`${kind}s`, name);
    checkName(name, here);
    checkToken(token, here);
    const owner = owners.get(token);
    if (owner) {
      const harm =
        owner.kind === kind ? 'the two could not be told apart' : 'that client could promote a model or read the queue';
      here.addIssue(`the same token as the ${owner.kind} "${owner.name}", so ${harm}; give each its own`);
    } else owners.set(token, { kind, name });
  };
  for (const [name, given] of Object.entries(settings.clients)) {
    const client = typeof given === 'string' ? { key: given } : given;
    check('client', name, client.key);
    auth.clients[name] = client;
  }
  for (const [name, given] of Object.entries(settings.admins)) {
    const admin: Admin = typeof given === 'string' ? { token: given, role: 'operator' } : given;
    check('admin', name, admin.token);
    auth.admins[name] = admin;
  }
  return auth;
}

/** A route's prose twin goes with it. `client` is undefined on a gateway with no client keys. */
export function mayUse(client: Client | undefined, route: Route, routes: Config['routes']): boolean {
  return client?.routes?.some((name) => name === route.name || routes.get(name)?.prose?.route === route) ?? true;
}

export function checkClientLimits({ auth, routes }: Config, place: ConfigPath): void {
  for (const [name, client] of Object.entries(auth.clients)) {
    for (const [index, route] of (client.routes ?? []).entries()) {
      if (!routes.has(route))
        place.at(name, 'routes', index).addIssue(`this is not under routes; ${suggest(route, [...routes.keys()])}`);
    }
    if (!client.budget) continue;
    const unpriced = [...routes.values()]
      .filter((route) => mayUse(client, route, routes))
      .flatMap((route) => [...route.models, ...route.fallback])
      .flatMap((model) => (model.price ? [] : model.name));
    if (unpriced.length > 0)
      place
        .at(name, 'budget')
        .addIssue(
          `a budget cannot count calls to a model with no price, and this client can reach ${[...new Set(unpriced)].join(', ')}; give each a price (0 if it is free), or narrow the client's routes`,
        );
  }
}
