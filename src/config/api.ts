import type { ApiName } from '../contract/types.ts';
import { protocolNamed } from '../protocol/index.ts';
import type { Protocol } from '../protocol/types.ts';
import type { Model, Route } from './types.ts';

export function speaks({ provider }: Model, api: ApiName): boolean {
  return provider.apis?.includes(api) ?? true;
}

/** The API that the canary speaks to a model on a route: the route's or its preset's, else chat, else the provider's first. */
export function protocolFor(model: Model, route?: Pick<Route, 'api'>): Protocol {
  const wanted = [route?.api ?? [], 'chat' as const, model.provider.apis ?? []].flat();
  return protocolNamed(wanted.find((api) => speaks(model, api)));
}

/** The API for a model's probes: one that its routes ask it in, and chat before the others. */
export function probeProtocolFor(model: Model, routes: readonly Route[]): Protocol {
  const spoken = routes.map((route) => protocolFor(model, route));
  return spoken.find(({ name }) => name === 'chat') ?? spoken[0] ?? protocolFor(model);
}
