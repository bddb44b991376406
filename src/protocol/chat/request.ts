import type { Prompt } from '../../contract/types.ts';
import { isObject } from '../../json/object.ts';
import type { Member, Span } from '../../json/scan.ts';
import { messageText, withText } from '../content.ts';
import { invalid, ownValue, requireList, type ScannedBody, ScannedRequest, scanBody } from '../request.ts';
import { foldKey, OWN_FIELDS } from '../request-fields.ts';
import type { Body, ParsedRequest, Protocol } from '../types.ts';

const ACTED_ON = new Set([...OWN_FIELDS, 'stream_options']);
/** OpenAI's own limit. */
export const MAX_CHOICES = 128;

export class ChatRequest extends ScannedRequest {
  readonly includeUsage: boolean;

  constructor(
    protocol: Protocol,
    body: ScannedBody,
    private readonly messages: Member,
    readonly n: number,
  ) {
    super(protocol, body);
    const options = ownValue(body, 'stream_options');
    this.includeUsage = isObject(options) && options.include_usage === true;
  }

  /** Whether it offers the older `functions`, and so expects a `function_call` back. */
  get usesFunctions(): boolean {
    return Array.isArray(this.field('functions')) && !this.field('tools');
  }

  usageParams(): Body | undefined {
    if (!this.stream || this.includeUsage) return undefined;
    const options = this.field('stream_options');
    return { stream_options: { ...(isObject(options) && options), include_usage: true } };
  }

  protected decodeFirstMessage(): string {
    return messageText(this.decode(this.messages.first as Span));
  }

  protected decodeText(): string {
    return (this.decode(this.messages) as unknown[]).map(messageText).join('\n');
  }
}

const isChoiceCount = (n: unknown): boolean => Number.isInteger(n) && Number(n) >= 1 && Number(n) <= MAX_CHOICES;

export function parseChat(protocol: Protocol, bytes: Buffer, maxDepth: number): ParsedRequest {
  const body = scanBody(bytes, maxDepth, ACTED_ON);
  if (body.kind === 'invalid') return body;
  const messages = requireList(body, 'messages');
  if ('kind' in messages) return messages;
  const n = ownValue(body, 'n') ?? 1;
  if (typeof n !== 'number' || !Number.isInteger(n)) return invalid('invalid_type', 'n', 'must be a whole number');
  if (!isChoiceCount(n)) return invalid('invalid_value', 'n', `must be from 1 to ${MAX_CHOICES}`);
  return { kind: 'request', request: new ChatRequest(protocol, body, messages, n) };
}

export function build({ system, user, params }: Prompt): Body {
  const first = system === undefined ? [] : [{ role: 'system', content: system }];
  return { ...params, messages: [...first, { role: 'user', content: user }] };
}

export function replayable({ messages, n, ...rest }: Body): Body {
  const others = Object.entries(rest).filter(([key]) => !ACTED_ON.has(foldKey(key)));
  return { ...Object.fromEntries(others), messages, ...((n === null || isChoiceCount(n)) && { n }) };
}

export function append(body: Body, text: { system: string; user: string }): Body {
  const messages = body.messages as unknown[];
  const roles = messages.map((message) => isObject(message) && message.role);
  const system = roles.findIndex((role) => role === 'system' || role === 'developer');
  const user = roles.lastIndexOf('user');
  return {
    ...body,
    messages: messages.map((message, index) => {
      if (index === system) return withText(message as Body, text.system);
      return index === user ? withText(message as Body, system < 0 ? text.system : text.user) : message;
    }),
  };
}
