import type { FastifyReply } from 'fastify';
import type { Config, Route } from '../config/types.ts';
import type { Sink } from '../gateway/policy.ts';
import { ownCompletion } from '../gateway/stored-reply.ts';
import type { Delivered, Held, Result } from '../gateway/types.ts';
import type { ModelRequest, Problem, Protocol } from '../protocol/types.ts';
import type { HoldReason } from '../queue/item.ts';
import { sendProblem } from './errors.ts';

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

function causeOf({ code }: Problem): string {
  return code === 'model_not_found'
    ? "the bot's base URL names no route of the gateway, so correct it and run the bot again"
    : `the gateway could neither review nor queue it (${code}), so run it again`;
}

/** Tells one client how its request ended, in its API's words. */
export class Responder {
  constructor(
    private readonly deps: { config: Config; now(): number },
    private readonly reply: FastifyReply,
    private readonly protocol: Protocol,
    private readonly route?: Route,
    /** Undefined for a request that could not be read. */
    private readonly request?: ModelRequest,
  ) {}

  /** For a live stream, whose headers go with its first frames. */
  readonly sink: Sink = async (model, frames) => {
    const response = this.reply.raw;
    if (!response.headersSent) {
      this.reply.hijack();
      response.writeHead(200, {
        'content-type': EVENT_STREAM,
        'cache-control': 'no-cache',
        'x-accel-buffering': 'no',
        'x-canarygate-model': model,
        'x-request-id': this.reply.request.id,
      });
    }
    if (!response.write(frames)) await this.drained();
  };

  send(result: Result): void {
    if (result.kind === 'held') this.hold(result);
    else if (result.kind === 'refused') this.refuse(result);
    else if (result.streamed) this.end(this.protocol.streamEnd);
    else this.deliver(result);
  }

  /** A bot that swallows a hold swallows any other error too, so where the route has a notice, that is what it gets. */
  refuse(problem: Problem): void {
    if (this.reply.raw.headersSent) this.end(this.protocol.renderErrorEvent(problem));
    else if (!this.notice(undefined, causeOf(problem))) {
      // Fastify would close the connection on a body that is still arriving, and the client would see a reset in place of this.
      sendProblem(this.reply.removeHeader('connection'), problem, this.protocol.renderError);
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
    const body = Buffer.from(
      request?.stream
        ? protocol.renderEvents(completion, request) + protocol.streamEnd
        : (raw ?? protocol.render(completion, request)),
    );
    reply.hijack().raw.writeHead(200, {
      'content-type': request?.stream ? EVENT_STREAM : 'application/json',
      'content-length': body.length,
      'x-canarygate-model': model,
      'x-request-id': reply.request.id,
      ...(queueId && { 'x-canarygate-queue-id': queueId }),
    });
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
    sendProblem(this.reply.header('x-canarygate-queue-id', queueId), problem, this.protocol.renderError);
  }

  private notice(queueId: string | undefined, cause: string): boolean {
    const { protocol, route, request, reply } = this;
    if (!route?.notice) return false;
    const choice = route.notice({ queueId: queueId ?? 'none', cause, requestText: () => request?.text() ?? '' });
    const completion = ownCompletion(protocol, reply.request.id, 'notice', [choice], request?.n ?? 1, this.deps.now());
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
