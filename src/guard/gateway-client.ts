import { once } from 'node:events';
import http, { type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/** One route of a gateway. */
export interface Target {
  /** The route's base URL, without `/v1`. */
  base: string;
  /** Sent with every request: the client key, the ref and the checkout. */
  headers: Record<string, string>;
}

interface Outgoing {
  method: string | undefined;
  path: string;
  headers?: OutgoingHttpHeaders;
  body?: Buffer;
  signal: AbortSignal;
}

const CHECKS = 3;
const CHECK_MS = 10_000;
const BETWEEN_CHECKS_MS = 500;

/** Each request has a connection of its own, so none fails on one that the gateway has just closed. */
export async function sendTo(
  target: Target,
  { method, path, headers, body, signal }: Outgoing,
): Promise<IncomingMessage> {
  const client = target.base.startsWith('https:') ? https : http;
  const options = { method, headers: { ...headers, ...target.headers }, agent: false, signal };
  const sent = client.request(target.base + path, options);
  // An error after the response has begun is the response's too.
  sent.on('error', () => undefined);
  return ((await once(sent.end(body), 'response')) as [IncomingMessage])[0];
}

export const unreachable = ({ base }: Target, error: NodeJS.ErrnoException): string =>
  `Cannot reach a gateway at ${new URL(base).origin} (${error.message || error.code}).`;

/** Why the route can answer nothing, if that is plain before the bot starts. The bot would report "no issues" meanwhile. */
export async function checkRoute(target: Target, triesLeft = CHECKS): Promise<string | undefined> {
  let problem: string;
  try {
    const response = await sendTo(target, { method: 'GET', path: '/v1/models', signal: AbortSignal.timeout(CHECK_MS) });
    const { statusCode: status = 0 } = response;
    const body = (await json(response).catch(() => undefined)) as { error?: { message?: unknown } } | undefined;
    if (status === 200 || status === 429) return undefined;
    problem = `${target.base} answered ${status}. ${body?.error?.message ?? 'Check the address.'}`;
    if (status < 500) return status === 401 ? `${problem} The guard takes it from CANARYGATE_KEY.` : problem;
  } catch (error) {
    problem = unreachable(target, error as Error);
  }
  return triesLeft > 1 ? sleep(BETWEEN_CHECKS_MS).then(() => checkRoute(target, triesLeft - 1)) : problem;
}
