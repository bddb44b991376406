import type { ServerResponse } from 'node:http';
import type { FastifyReply } from 'fastify';
import type { App } from '../app/assemble.ts';
import type { Route } from '../config/types.ts';
import type { Sink } from '../gateway/passthrough.ts';
import { ownCompletion } from '../gateway/stored-reply.ts';
import type { Held, Reply } from '../gateway/types.ts';
import { renderCompletion, renderStream } from '../protocol/chat/render.ts';
import type { HoldReason } from '../queue/item.ts';
import type { ModelRequest } from '../upstream/types.ts';
import { errorText, type Problem, sendProblem } from './errors.ts';

/** How the client wants its reply. */
type Form = Pick<ModelRequest, 'stream' | 'includeUsage' | 'n' | 'text' | 'usesFunctions'>;

const UNREAD: Form = { stream: false, includeUsage: false, n: 1, usesFunctions: false, text: () => '' };
const EVENT_STREAM = 'text/event-stream; charset=utf-8';

/** 400 because no SDK retries it; a 422 is retried by some, which is retrying until it parses. `cause` is for notices, which quote no model. */
const HOLDS: Record<HoldReason, { status: number; cause: string }> = {
  violation: { status: 400, cause: "the model's reply broke the contract" },
  refusal: { status: 400, cause: 'the model refused to answer' },
  rejected: { status: 400, cause: 'every model rejected the request' },
  no_eligible_model: { status: 503, cause: 'no model may take requests now' },
  unreachable: { status: 503, cause: 'no model could be reached' },
  client_gone: { status: 503, cause: 'the client hung up' },
};

/** Drops a client that leaves its reply unread. */
function dropSlowReader(app: App, response: ServerResponse): void {
  if (response.writableLength === 0 || response.destroyed) return;
  const timer = setTimeout(() => response.destroy(), app.config.timeouts.client);
  const stop = (): void => {
    clearTimeout(timer);
    response.off('drain', stop).off('close', stop);
  };
  response.on('drain', stop).on('close', stop);
}

/** Written straight to the socket: this is the reply that nearly every request gets. */
export function sendReply(app: App, reply: FastifyReply, form: Form, { model, completion, raw, queueId }: Reply): void {
  const text = form.stream
    ? renderStream(completion, form.includeUsage, form.usesFunctions)
    : (raw ?? renderCompletion(completion, form.usesFunctions));
  const body = Buffer.from(text);
  const headers = [
    'content-type',
    form.stream ? EVENT_STREAM : 'application/json',
    'content-length',
    `${body.length}`,
    'x-canarygate-model',
    model,
    'x-request-id',
    reply.request.id,
  ];
  if (queueId) headers.push('x-canarygate-queue-id', queueId);
  reply.hijack().raw.writeHead(200, headers).end(body);
  dropSlowReader(app, reply.raw);
}

function sendNotice(
  app: App,
  reply: FastifyReply,
  route: Route | undefined,
  form: Form,
  queueId: string | undefined,
  cause: string,
): boolean {
  if (!route?.notice) return false;
  const choice = route.notice({ queueId: queueId ?? 'none', cause, requestText: () => form.text() });
  const completion = ownCompletion(reply.request.id, 'notice', [choice], form.n, app.now());
  sendReply(app, reply, form, { kind: 'reply', model: 'notice', completion, queueId });
  return true;
}

export function sendHold(
  app: App,
  reply: FastifyReply,
  route: Route,
  form: Form,
  { queueId, reason, message }: Held,
): void {
  const { status, cause } = HOLDS[reason];
  if (sendNotice(app, reply, route, form, queueId, cause)) return;
  const details = { reason, queue_id: queueId };
  sendProblem(reply.header('x-canarygate-queue-id', queueId), {
    status,
    code: 'held_for_review',
    message: `Held for review as ${queueId}. ${message}`,
    final: true,
    details,
  });
}

function causeOf({ code }: Problem): string {
  return code === 'model_not_found'
    ? "the bot's base URL names no route of the gateway, so correct it and run the bot again"
    : `the gateway could neither review nor queue it (${code}), so run it again`;
}

/** A bot that swallows a hold swallows any other error too, so where the route has a notice, that is what it gets. */
export function sendRefusal(
  app: App,
  reply: FastifyReply,
  route: Route | undefined,
  form: Form | undefined,
  problem: Problem,
): void {
  if (reply.raw.headersSent) {
    reply.raw.end(`data: ${errorText(problem)}\n\n`);
    dropSlowReader(app, reply.raw);
  } else if (!sendNotice(app, reply, route, form ?? UNREAD, undefined, causeOf(problem))) {
    // Fastify would close the connection on a body that is still arriving, and the client would see a reset in place of this.
    sendProblem(reply.removeHeader('connection'), problem);
  }
}

/** For a live stream, whose headers go with its first frames. */
export function sinkFor(app: App, reply: FastifyReply): Sink {
  const response = reply.raw;
  return async (model, frames) => {
    if (!response.headersSent) {
      reply.hijack();
      response.writeHead(200, {
        'content-type': EVENT_STREAM,
        'cache-control': 'no-cache',
        'x-accel-buffering': 'no',
        'x-canarygate-model': model,
        'x-request-id': reply.request.id,
      });
    }
    if (response.write(frames) || response.destroyed) return;
    dropSlowReader(app, response);
    await new Promise<void>((resolve) => {
      const go = (): void => {
        response.off('drain', go).off('close', go);
        resolve();
      };
      response.on('drain', go).on('close', go);
    });
  };
}

export function endStream(app: App, reply: FastifyReply): void {
  reply.raw.end('data: [DONE]\n\n');
  dropSlowReader(app, reply.raw);
}
