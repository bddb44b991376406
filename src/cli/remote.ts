import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import type { State } from '../admin/state-schema.ts';
import { isObject } from '../json/object.ts';
import type { ErrorBody } from '../protocol/openai-error.ts';
import { addressOf, type Credential, credentialFor } from './address.ts';
import { BAD_VERDICT, CannotRun, COULD_NOT_RUN } from './exit.ts';
import { type RemoteOptions, sourceOf } from './options.ts';
import { aside, styled } from './output/terminal.ts';

const TIMEOUT_MS = 30_000;

type Query = Record<string, string | number | undefined>;

interface Request {
  method?: 'GET' | 'POST' | 'DELETE';
  query?: Query;
  body?: object;
  /** The answer waits on models, so only the gateway's own timeouts limit it. */
  patient?: boolean;
}

/** The gateway answered with an error. */
export class Refusal extends CannotRun {
  readonly code: string;

  constructor(status: number, body: ErrorBody) {
    const verdict = status === 409 || body.error.code === 'invalid_answer';
    super(body.error.message, verdict ? BAD_VERDICT : COULD_NOT_RUN, body);
    this.code = body.error.code;
  }
}

/** A path whose values are escaped, since a model's name may hold a slash. */
export const path = (parts: TemplateStringsArray, ...values: string[]): string =>
  String.raw(parts, ...values.map(encodeURIComponent));

interface Exchange {
  url: URL;
  method: NonNullable<Request['method']>;
  headers: Record<string, string>;
  payload: string | undefined;
  patient: boolean | undefined;
}

/** `answer` is undefined if the body is not JSON. */
export type Transport = (exchange: Exchange) => Promise<{ status: number; answer: unknown }>;

/** On node:http, since fetch gives up on any answer after five minutes and a run can take longer. */
const overHttp: Transport = async ({ url, method, headers, payload, patient }) => {
  const client = await (url.protocol === 'https:' ? import('node:https') : import('node:http'));
  const sent = client.request(url, { method, headers, agent: false, timeout: patient ? 0 : TIMEOUT_MS });
  sent.on('timeout', () => sent.destroy(new Error(`no answer in ${TIMEOUT_MS / 1000} s`)));
  const [response] = (await once(sent.end(payload), 'response').catch((error: NodeJS.ErrnoException) => {
    const advice =
      method === 'GET'
        ? 'Start it with `canarygate serve`, or give its --url. If you run the canary with no server, add --local.'
        : 'The change may or may not have been made.';
    throw new CannotRun(`Cannot reach a gateway at ${url.origin} (${error.message || error.code}). ${advice}`);
  })) as [IncomingMessage];
  return { status: response.statusCode ?? 0, answer: await json(response).catch(() => undefined) };
};

async function send<Answer>(
  { base, transport }: { base: string; transport: Transport },
  at: string,
  request: Request,
  credential?: Credential,
): Promise<Answer> {
  const { method = 'GET', query = {}, body, patient } = request;
  const url = new URL(base + at);
  for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
  const headers = {
    ...(credential && { authorization: `Bearer ${credential.token}` }),
    ...(body && { 'content-type': 'application/json' }),
  };
  const { status, answer } = await transport({ url, method, headers, payload: JSON.stringify(body), patient });
  if (isObject(answer) && isObject(answer.error) && typeof answer.error.message === 'string') {
    if (status === 401 && credential) answer.error.message += ` The token came from ${credential.origin}.`;
    throw new Refusal(status, answer as ErrorBody);
  }
  // While its store is down, /state answers 503 with the state.
  const understood = at === '/state' ? isObject(answer) && isObject(answer.store) : answer && status === 200;
  if (!understood)
    throw new CannotRun(`${base}${at} answered ${status}, and not as canarygate does. Check the address.`);
  return answer as Answer;
}

/** A running gateway. */
export interface Remote {
  /** As it was on connecting. */
  state: State;
  /** `at` is under /admin. */
  admin<Answer>(at: string, request?: Request): Promise<Answer>;
}

/** Reads /state first, to say which gateway this is, and so that no token goes to something that is not one. */
export async function connect(options: RemoteOptions): Promise<Remote> {
  const source = sourceOf(options);
  const url = options.local ? new URL('http://localhost') : await addressOf(options, source);
  const base = url.origin + url.pathname.replace(/\/$/, '');
  const transport = options.local ? await (await import('./local.ts')).localTransport(options) : overHttp;
  const state = await send<State>({ base, transport }, '/state', {});
  const store = `${state.store.kind === 'redis' ? 'Redis' : 'embedded'} store`;
  aside.line(
    styled('dim', options.local ? `The ${store}, with no gateway` : `The gateway at ${base}, on its ${store}`),
  );
  let credential: Credential | undefined;
  return {
    state,
    async admin(at, request = {}) {
      credential ??= await credentialFor(url, options, source);
      return send({ base, transport }, `/admin${at}`, request, credential);
    },
  };
}
