import { hash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { questionOf } from '../protocol/identity.ts';
import { PROTOCOLS } from '../protocol/index.ts';
import { openAiError } from '../protocol/openai-error.ts';
import type { Problem, Protocol } from '../protocol/types.ts';
import { sendTo, type Target, unreachable } from './gateway-client.ts';
import { OutcomeReader, type RequestOutcome } from './outcome.ts';
import type { Ended } from './summary.ts';

/** Where the bot sends its requests. */
export interface GuardProxy {
  url: string;
  /** Good for this run only, so that the gateway's key is in no variable of the bot's. */
  key: string;
  /** Cuts off what is under way, and gives each request for a model's reply, in the order in which they ended. */
  close(): Promise<Ended[]>;
}

const PER_CONNECTION = ['connection', 'keep-alive', 'transfer-encoding', 'te', 'trailer', 'host', 'expect'];
const CREDENTIALS = ['authorization', 'x-api-key', 'api-key'];
/** The guard has to read the reply. */
const NOT_SENT_ON = [...PER_CONNECTION, ...CREDENTIALS, 'accept-encoding', 'content-length'];
const MAX_DEPTH = 1000;
const HUNG_UP: RequestOutcome = { kind: 'unanswered', cause: 'the bot did not wait for the reply' };

const without = (headers: IncomingHttpHeaders, names: string[]): IncomingHttpHeaders =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !names.includes(name)));

function question(protocol: Protocol, body: Buffer): string {
  const parsed = protocol.parse(body, MAX_DEPTH);
  return hash('sha256', parsed.kind === 'request' ? questionOf(parsed.request) : body);
}

async function relay(answer: IncomingMessage, response: ServerResponse): Promise<RequestOutcome> {
  const reader = new OutcomeReader(answer);
  response.writeHead(answer.statusCode ?? 502, without(answer.headers, PER_CONNECTION)).flushHeaders();
  try {
    for await (const chunk of answer) {
      reader.feed(chunk);
      response.write(chunk);
    }
    response.addTrailers(answer.trailers);
    response.end();
  } catch {
    // The bot sees the cut too, after what came before it.
    response.socket?.end();
  }
  return reader.outcome();
}

/** Listens on loopback, and passes each request to the gateway and its reply back, as it comes. */
export async function startProxy(target: Target): Promise<GuardProxy> {
  const key = `guard-${randomUUID()}`;
  const ended: Ended[] = [];
  const underWay = new Set<Promise<unknown>>();

  const serve = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    // Parsing resolves any `..`, so the bot stays on its route.
    const { pathname, search } = URL.parse(request.url ?? '/', 'http://guard') ?? { pathname: '/', search: '' };
    const { method, headers } = request;
    // The gateway reads a path without its spare slashes.
    const endpoint = `/${pathname.split('/').filter(Boolean).join('/')}`;
    // Any other request, such as a count of tokens, is no review, and a bot can do without it.
    const protocol = method === 'POST' ? PROTOCOLS.find(({ path }) => endpoint.endsWith(path)) : undefined;
    const hangUp = new AbortController();
    response.once('close', () => hangUp.abort());
    const refuse = (problem: Problem): RequestOutcome => {
      response.writeHead(problem.status, { 'content-type': 'application/json' });
      response.end(protocol?.renderError(problem) ?? openAiError(problem));
      return { kind: 'unanswered', cause: problem.message };
    };
    const forward = (body: Buffer): Promise<RequestOutcome> | RequestOutcome => {
      if (!CREDENTIALS.some((name) => headers[name]?.includes(key))) {
        const message = 'The bot sent a key of its own. It must use the one in OPENAI_API_KEY or ANTHROPIC_API_KEY.';
        return refuse({ status: 401, code: 'invalid_api_key', message });
      }
      if (headers.upgrade?.toLowerCase() === 'websocket')
        return refuse({ status: 426, code: 'unsupported_endpoint', message: 'The guard takes no WebSocket.' });
      const outgoing = { method, path: pathname + search, headers: without(headers, [...NOT_SENT_ON, 'upgrade']) };
      return sendTo(target, { ...outgoing, body, signal: hangUp.signal }).then(
        (answer) => relay(answer, response),
        (error: Error) =>
          hangUp.signal.aborted
            ? HUNG_UP
            : refuse({ status: 502, code: 'gateway_unreachable', message: unreachable(target, error) }),
      );
    };
    const body = await buffer(request).catch(() => undefined);
    const outcome = body ? await forward(body) : HUNG_UP;
    if (protocol) ended.push({ question: body ? question(protocol, body) : randomUUID(), outcome });
  };

  const server = createServer((request, response) => {
    const served: Promise<unknown> = serve(request, response).then(() => underWay.delete(served));
    underWay.add(served);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    key,
    async close() {
      server.close().closeAllConnections();
      await Promise.all(underWay);
      return ended;
    },
  };
}
