import type { Dispatcher } from 'undici';
import type { Provider } from '../config/types.ts';
import { sideTarget } from '../protocol/side-endpoints.ts';
import type { Forwarded, Protocol } from '../protocol/types.ts';
import type { Call } from './types.ts';

interface Endpoint {
  origin: string;
  /** What stands before and after an API's path. */
  base: string;
  search: string;
  /** For a call to which its client adds nothing: names and values in turn. */
  headers: Map<Protocol, string[]>;
}

const OWN_HEADERS = { 'content-type': 'application/json', 'accept-encoding': 'identity', 'user-agent': 'canarygate' };
/** These list features, so the client's are added to the provider's. */
const LIST_HEADERS = ['anthropic-beta', 'openai-beta'];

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
    endpoint = { origin: url.origin, base: url.pathname.replace(/\/$/, ''), search: url.search, headers: new Map() };
    endpoints.set(provider, endpoint);
  }
  return endpoint;
}

/** The provider's configured headers have the last word. */
function headersFor({ apiKey, headers: configured }: Provider, protocol: Protocol, forwarded?: Forwarded): string[] {
  const headers: Record<string, string> = Object.assign(
    {},
    OWN_HEADERS,
    protocol.headers(apiKey),
    forwarded?.headers,
    configured,
  );
  for (const name of LIST_HEADERS) {
    const asked = forwarded?.headers[name];
    if (asked && configured[name])
      headers[name] = [...new Set(`${configured[name]},${asked}`.split(',').map((each) => each.trim()))].join();
  }
  return Object.entries(headers).flat();
}

/** The HTTP request for a call. Of the client's, only the body, `traceparent` and what is `forwarded` are in it. */
export function dispatchOptions({ model, request, traceparent, side }: Call): Dispatcher.DispatchOptions {
  const { provider } = model;
  const { protocol, forwarded } = request;
  const { origin, base, search, headers: usual } = endpointOf(provider);
  const beta = forwarded?.beta && protocol.name === 'messages' && provider.query.beta === undefined;
  const path = base + (side ?? protocol).path + (beta ? `${search}${search ? '&' : '?'}beta=true` : search);
  const own = usual.get(protocol) ?? headersFor(provider, protocol);
  usual.set(protocol, own);
  let headers = forwarded ? headersFor(provider, protocol, forwarded) : own;
  if (traceparent) headers = [...headers, 'traceparent', traceparent];
  const pieces = request.bodyFor(side ? sideTarget(model, side) : model);
  let length = 0;
  for (const piece of pieces) length += piece.length;
  if (length <= JOIN_UP_TO || pieces.length > MAX_PIECES) {
    return { origin, path, method: 'POST', headers, body: Buffer.concat(pieces, length) };
  }
  // undici documents an iterable body, but its types leave that out. Some servers refuse a body with no length.
  const body = pieces as unknown as Buffer;
  return { origin, path, method: 'POST', headers: [...headers, 'content-length', String(length)], body };
}
