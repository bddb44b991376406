import type { Dispatcher } from 'undici';
import type { Provider } from '../config/types.ts';
import type { Call } from './types.ts';

interface Endpoint {
  origin: string;
  /** What stands before and after an API's path. */
  base: string;
  search: string;
  /** Names and values in turn. */
  headers: string[];
}

/**
 * undici sends one buffer in one write with the headers, but awaits each piece of a list and writes it apart.
 * Up to this size, in bytes, copying the pieces together costs less than that.
 */
const JOIN_UP_TO = 48 * 1024;
/** A body in more pieces than this is joined whatever its size. */
const MAX_PIECES = 16;

const endpoints = new WeakMap<Provider, Endpoint>();

function endpointOf(provider: Provider): Endpoint {
  let endpoint = endpoints.get(provider);
  if (!endpoint) {
    const url = new URL(provider.baseUrl);
    url.search = new URLSearchParams(provider.query).toString();
    const headers = {
      'content-type': 'application/json',
      'accept-encoding': 'identity',
      'user-agent': 'canarygate',
      ...(provider.apiKey && { authorization: `Bearer ${provider.apiKey}` }),
      ...provider.headers,
    };
    endpoint = {
      origin: url.origin,
      base: url.pathname.replace(/\/$/, ''),
      search: url.search,
      headers: Object.entries(headers).flat(),
    };
    endpoints.set(provider, endpoint);
  }
  return endpoint;
}

/** The HTTP request for a call. Of the client's headers, only `traceparent` is in it. */
export function dispatchOptions({ model, request, traceparent }: Call): Dispatcher.DispatchOptions {
  const { origin, base, search, headers: fixed } = endpointOf(model.provider);
  const path = base + request.protocol.path + search;
  const headers = traceparent ? [...fixed, 'traceparent', traceparent] : fixed;
  const pieces = request.bodyFor(model);
  let length = 0;
  for (const piece of pieces) length += piece.length;
  if (length <= JOIN_UP_TO || pieces.length > MAX_PIECES) {
    return { origin, path, method: 'POST', headers, body: Buffer.concat(pieces, length) };
  }
  // undici documents an iterable body, but its types leave that out. Some servers refuse a body with no length.
  const body = pieces as unknown as Buffer;
  return { origin, path, method: 'POST', headers: [...headers, 'content-length', String(length)], body };
}
