import type { Prompt } from '../../contract/types.ts';
import { isObject, parseJson } from '../../json/object.ts';
import type { Member, Span } from '../../json/scan.ts';
import { messageText, withText } from '../content.ts';
import { requireList, type ScannedBody, ScannedRequest, scanBody } from '../request.ts';
import { foldKey } from '../request-fields.ts';
import type { Body, ParsedRequest, Protocol } from '../types.ts';

const ACTED_ON = new Set([
  'model',
  'stream',
  'messages',
  'system',
  'tools',
  'tool_choice',
  'output_config',
  'output_format',
]);
/** The API requires a limit, and no Claude model refuses this one. */
const DEFAULT_MAX_TOKENS = 4096;

/** All the text in some content. An agent reads a diff with a tool, so that includes tool results, and text documents. */
function textsIn(content: unknown, texts: string[] = []): string[] {
  if (typeof content === 'string') texts.push(content);
  else if (Array.isArray(content)) for (const each of content) textsIn(each, texts);
  else if (isObject(content))
    textsIn(content.type === 'text' ? (content.text ?? content.data) : (content.content ?? content.source), texts);
  return texts;
}

export class MessagesRequest extends ScannedRequest {
  readonly n = 1;

  constructor(
    protocol: Protocol,
    body: ScannedBody,
    private readonly messages: Member,
  ) {
    super(protocol, body);
  }

  /** The start of a JSON answer that the client wrote as a last, assistant message, or else ''. */
  prefill(): string {
    const turn = this.items('messages').at(-1) as Buffer;
    const last = turn.includes('"assistant"') && parseJson(turn.toString());
    const text = isObject(last) && last.role === 'assistant' ? messageText(last).trimStart() : '';
    return /^[[{]/.test(text) ? text : '';
  }

  /** The system prompt counts as the first message, as it does in the other APIs. */
  protected decodeFirstMessage(): string {
    return textsIn(this.field('system')).join('\n') || messageText(this.decode(this.messages.first as Span));
  }

  protected decodeText(): string {
    return textsIn([this.field('system'), this.decode(this.messages)]).join('\n');
  }
}

export function parseMessages(protocol: Protocol, bytes: Buffer, maxDepth: number): ParsedRequest {
  const body = scanBody(bytes, maxDepth, ACTED_ON);
  if (body.kind === 'invalid') return body;
  const messages = requireList(body, 'messages');
  return 'kind' in messages ? messages : { kind: 'request', request: new MessagesRequest(protocol, body, messages) };
}

export function build({ system, user, params }: Prompt): Body {
  return {
    max_tokens: DEFAULT_MAX_TOKENS,
    ...params,
    ...(system !== undefined && { system }),
    messages: [{ role: 'user', content: user }],
  };
}

/** `context_management` needs a beta header, which is not recorded. */
export function replayable({ model: _model, stream: _stream, context_management: _edits, ...rest }: Body): Body {
  const isMisspelled = (key: string): boolean => !ACTED_ON.has(key) && ACTED_ON.has(foldKey(key));
  return {
    max_tokens: DEFAULT_MAX_TOKENS,
    ...Object.fromEntries(Object.entries(rest).filter(([key]) => !isMisspelled(key))),
  };
}

export function append(body: Body, text: { system: string; user: string }): Body {
  const messages = body.messages as unknown[];
  const hasSystem = textsIn(body.system).join('') !== '';
  const user = messages.findLastIndex((message) => isObject(message) && message.role === 'user');
  return {
    ...body,
    ...(hasSystem && { system: withText({ content: body.system }, text.system).content }),
    messages: messages.map((message, index) =>
      index === user ? withText(message as Body, hasSystem ? text.user : text.system) : message,
    ),
  };
}
