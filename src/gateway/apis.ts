import { speaks } from '../config/api.ts';
import type { Refused, RequestContext } from './types.ts';

/** The error for a request in an API that none of its route's providers has. Neither waiting nor a person's answer would mend that. */
export function unsupportedApi({ route, request }: RequestContext): Refused | undefined {
  const { name } = request.protocol;
  if ([route.models, route.fallback].some((pool) => pool.some((model) => speaks(model, name)))) return undefined;
  const spoken = new Set([...route.models, ...route.fallback].flatMap(({ provider }) => provider.apis ?? []));
  const message = `No model of the route ${route.name} speaks the ${name} API, and canarygate does not translate. Set the client to use ${[...spoken].join(' or ')}, or add a model whose provider has ${name} among its apis.`;
  return { kind: 'refused', status: 400, code: 'unsupported_api', message, final: true };
}
