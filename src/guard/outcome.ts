import type { IncomingMessage } from 'node:http';
import { createParser } from 'eventsource-parser';
import { isObject, parseJson } from '../json/object.ts';

/** How one of the bot's requests ended. */
export type RequestOutcome =
  | { kind: 'answered'; queueId: string | undefined }
  /** `temporary` is true for the hold of an outage, which the gateway closes when the request goes through after all. */
  | { kind: 'held'; queueId: string; reason: string | undefined; temporary: boolean }
  | { kind: 'unanswered'; cause: string };

type Json = Record<string, unknown>;

const LAST_EVENTS = new Set<unknown>(['response.completed', 'response.incomplete', 'message_stop']);
const HOLD = /^Held for review as ([\w-]+)\./;
/** A notice's id ends with that of its item, if it has one. */
const NOTICE_ID = /[-_](?!none$)([\da-z]+)$/;
const FINAL_REASONS = new Set<unknown>(['violation', 'refusal']);
const CAUSE_CHARS = 300;

const text = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

function parse(json: string): Json | undefined {
  const value = parseJson(json);
  return isObject(value) ? value : undefined;
}

/**
 * Follows the gateway's response in any of the three APIs. The status cannot tell how the request ended: a notice is a
 * 200, and so is a hold or an error that comes after the first keep-alive.
 */
export class OutcomeReader {
  private body: Buffer[] = [];
  private error: Json | undefined;
  private noticeId: string | undefined;
  private complete = false;
  private readonly decoder = new TextDecoder();
  private readonly events = createParser({ onEvent: ({ data }) => this.readEvent(data) });
  private readonly streamed: boolean;

  constructor(private readonly response: IncomingMessage) {
    this.streamed = response.headers['content-type']?.startsWith('text/event-stream') === true;
  }

  feed(chunk: Buffer): void {
    if (this.streamed) this.events.feed(this.decoder.decode(chunk, { stream: true }));
    else this.body.push(chunk);
  }

  /** What the bytes so far amount to. A bot may hang up as soon as it has a stream's last event. */
  outcome(): RequestOutcome {
    const whole = this.streamed ? undefined : parse(Buffer.concat(this.body).toString());
    if (whole) this.read(whole);
    const { statusCode: status, headers, trailers } = this.response;
    const { 'x-canarygate-model': model, 'x-canarygate-queue-id': named } = { ...headers, ...trailers };
    const { error, noticeId } = this;
    const queueId = text(named);
    if (error) return failure(error, queueId);
    if (status !== 200) return { kind: 'unanswered', cause: `HTTP ${status}` };
    if (model === 'notice' || noticeId !== undefined) {
      const id = queueId ?? NOTICE_ID.exec(noticeId ?? '')?.[1];
      if (id) return { kind: 'held', queueId: id, reason: undefined, temporary: false };
      return { kind: 'unanswered', cause: 'the gateway could neither review nor queue it, and sent a notice' };
    }
    return whole || this.complete
      ? { kind: 'answered', queueId }
      : { kind: 'unanswered', cause: 'the reply was cut off' };
  }

  private readEvent(data: string): void {
    const event = parse(data);
    if (data === '[DONE]' || LAST_EVENTS.has(event?.type)) this.complete = true;
    if (event) this.read(event);
  }

  /** An event of Responses carries the reply in `response`, and one of Messages in `message`. */
  private read(value: Json): void {
    const reply = [value.response, value.message].find(isObject) ?? value;
    if (isObject(reply.error) && Object.values(reply.error).some(Boolean)) this.error ??= reply.error;
    else if (value.type === 'error' || value.type === 'response.failed') this.error ??= value;
    if (reply.model === 'notice') this.noticeId = text(reply.id) ?? '';
  }
}

function failure(error: Json, named: string | undefined): RequestOutcome {
  const message = text(error.message) ?? 'an error with no message';
  const queueId = named ?? HOLD.exec(message)?.[1];
  if (queueId === undefined) return { kind: 'unanswered', cause: message.slice(0, CAUSE_CHARS) };
  const reason = text(error.reason);
  return { kind: 'held', queueId, reason, temporary: reason !== undefined && !FINAL_REASONS.has(reason) };
}
