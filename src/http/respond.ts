import type { FastifyReply } from 'fastify';
import type { Config, Route } from '../config/types.ts';
import { noticeFor } from '../contract/notice.ts';
import type { Sink } from '../gateway/policy.ts';
import { ownCompletion } from '../gateway/stored-reply.ts';
import type { Delivered, Held, Result } from '../gateway/types.ts';
import { judgeContext } from '../protocol/declared.ts';
import type { ModelRequest, Problem, Protocol } from '../protocol/types.ts';
import type { HoldReason } from '../queue/item.ts';
import type { Verbatim } from '../upstream/types.ts';
import { sendProblem } from './errors.ts';

type Headers = Record<string, string>;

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

function causeOf({ code, message }: Problem): string {
  // These quote only the configuration, and running the bot again would not help.
  if (code === 'budget_exceeded' || code === 'route_forbidden')
    return `the gateway refused it. ${message.slice(0, -1)}`;
  return code === 'model_not_found'
    ? "the bot's base URL names no route of the gateway, so correct it and run the bot again"
    : `the gateway could neither review nor queue it (${code}), so run it again`;
}

/** Tells one client how its request ended, in its API's words. */
export class Responder {
  private timer: NodeJS.Timeout | undefined;
  /** The 200 has gone, with nothing but keep-alives after it. */
  private waiting = false;

  constructor(
    private readonly deps: { config: Config; now(): number },
    private readonly reply: FastifyReply,
    private readonly protocol: Protocol,
    private readonly route?: Route,
    /** Undefined for a request that could not be read. */
    private readonly request?: ModelRequest,
  ) {}

  /** For a live stream, whose headers go with its first frames. */
  readonly sink: Sink = async (model, frames, providerRequestId) => {
    const response = this.reply.raw;
    this.nameCall(providerRequestId);
    if (!response.headersSent) this.begin({ 'x-canarygate-model': model });
    if (!response.write(frames)) await this.drained();
  };

  /** Proxies drop a silent connection. So a slow request gets its 200 early, and then bytes that mean nothing. */
  keepAlive(): void {
    const everyMs = this.deps.config.timeouts.keepAlive;
    if (everyMs === 0) return;
    this.timer = setInterval(() => {
      if (!this.waiting) this.begin({});
      this.reply.raw.write(this.request?.stream ? this.protocol.keepAlive(this.request) : '\n');
      this.waiting = true;
    }, everyMs);
  }

  send(result: Result, providerRequestId?: string): void {
    clearInterval(this.timer);
    this.nameCall(providerRequestId);
    if (result.kind === 'held') this.hold(result);
    else if (result.verbatim) this.passOn(result.verbatim, result.kind === 'delivered' ? result.model : undefined);
    else if (result.kind === 'refused') this.refuse(result);
    else if (result.streamed) this.end(result.completion.lastEvent ?? this.protocol.streamEnd);
    else this.deliver(result);
  }

  /** A bot that swallows a hold swallows any other error too, so where the route has a notice, that is what it gets. */
  refuse(problem: Problem): void {
    const streaming = this.reply.raw.headersSent && !this.waiting;
    if (streaming || !this.notice(undefined, causeOf(problem))) this.fail(problem, {});
  }

  private nameCall(providerRequestId: string | undefined): void {
    const response = this.reply.raw;
    if (providerRequestId && !response.headersSent)
      response.setHeader('x-canarygate-provider-request-id', providerRequestId);
  }

  /** With no length, the body comes in pieces, which no proxy may keep back. */
  private begin(headers: Headers, length?: number): void {
    headers['content-type'] = this.request?.stream ? EVENT_STREAM : 'application/json';
    headers['x-request-id'] = this.reply.request.id;
    if (length === undefined) Object.assign(headers, { 'cache-control': 'no-cache', 'x-accel-buffering': 'no' });
    else headers['content-length'] = `${length}`;
    this.reply.hijack().raw.writeHead(200, headers);
  }

  private fail(problem: Problem, headers: Headers): void {
    const { protocol, reply } = this;
    const response = reply.raw;
    if (!response.headersSent) {
      // Fastify would close the connection on a body that is still arriving, and the client would see a reset in place of this.
      sendProblem(reply.removeHeader('connection').headers(headers), problem, protocol.renderError);
    } else if (this.request?.stream) {
      response.addTrailers(headers);
      this.end(protocol.renderErrorEvent(problem));
    } else {
      // An SDK takes any whole body under a 200 for a reply, so this one is never completed. HTTP/1.0 has only a reset to say that.
      const { socket } = response;
      response.write(protocol.renderError(problem), () =>
        response.chunkedEncoding ? socket?.end() : socket?.resetAndDestroy(),
      );
    }
  }

  /** Written straight to the socket: this is the reply that nearly every request gets. */
  private deliver({
    model,
    completion,
    raw,
    queueId,
  }: Pick<Delivered, 'model' | 'completion' | 'raw' | 'queueId'>): void {
    const { protocol, request, reply } = this;
    const body = request?.stream
      ? protocol.renderEvents(completion, request) + protocol.streamEnd
      : (raw ?? protocol.render(completion, request));
    const headers: Headers = { 'x-canarygate-model': model };
    if (queueId) headers['x-canarygate-queue-id'] = queueId;
    if (this.waiting) reply.raw.addTrailers(headers);
    else this.begin(headers, Buffer.byteLength(body));
    this.end(body);
  }

  /** A live stream has had its headers and its bytes already, and only ends here. */
  private passOn({ status, headers, body }: Verbatim, model: string | undefined): void {
    const { reply } = this;
    const own = { 'x-request-id': reply.request.id, ...(model && { 'x-canarygate-model': model }) };
    if (!reply.raw.headersSent)
      reply.hijack().raw.writeHead(status, { ...headers, 'content-length': body.length, ...own });
    this.end(body);
  }

  private hold({ queueId, reason, message }: Held): void {
    const { status, cause } = HOLDS[reason];
    if (this.notice(queueId, cause)) return;
    const problem = {
      status,
      code: 'held_for_review',
      message: `Held for review as ${queueId}. ${message}`,
      final: true,
      details: { reason, queue_id: queueId },
    };
    this.fail(problem, { 'x-canarygate-queue-id': queueId });
  }

  private notice(queueId: string | undefined, cause: string): boolean {
    const { protocol, route, request } = this;
    if (!route?.notice || !route.contract) return false;
    const asked = request ? judgeContext(request) : { requestText: () => '' };
    const choice = noticeFor(route.contract, route.notice, { queueId: queueId ?? 'none', cause, ...asked });
    if (!choice) return false;
    const completion = ownCompletion(protocol, queueId ?? 'none', 'notice', [choice], request?.n ?? 1, this.deps.now());
    this.deliver({ model: 'notice', completion, queueId });
    return true;
  }

  private end(last: string | Buffer): void {
    this.reply.raw.end(last);
    if (this.reply.raw.writableLength > 0) void this.drained();
  }

  /** Settles when the client can take more, and drops one that leaves its reply unread. */
  private async drained(): Promise<void> {
    const response = this.reply.raw;
    if (response.destroyed) return;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(() => response.destroy(), this.deps.config.timeouts.client);
      const stop = (): void => {
        clearTimeout(timer);
        response.off('drain', stop).off('close', stop);
        resolve();
      };
      response.on('drain', stop).on('close', stop);
    });
  }
}
