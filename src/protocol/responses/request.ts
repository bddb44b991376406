import type { Prompt } from '../../contract/types.ts';
import { asList } from '../../json/access.ts';
import { isObject } from '../../json/object.ts';
import type { Member } from '../../json/scan.ts';
import { messageText, withText } from '../content.ts';
import { invalid, ownValue, type ScannedBody, ScannedRequest, scanBody } from '../request.ts';
import { foldKey } from '../request-fields.ts';
import type { Body, ParsedRequest, Protocol } from '../types.ts';

/** With one of these the provider has something to answer, though the request has no `input`. */
const STORED_INPUTS = ['previous_response_id', 'conversation', 'prompt'];
/** Fields that say how the reply reaches the client. */
const DELIVERY = ['model', 'stream', 'stream_options', 'background'];
const ACTED_ON = new Set([...DELIVERY, ...STORED_INPUTS, 'input', 'instructions']);
const QUOTE = 0x22;
const OPEN_ARRAY = 0x5b;
const NULL = 0x6e;

/** `input` as a list. A string stands for one user message. */
function itemsOf(input: unknown): unknown[] {
  return typeof input === 'string' ? [{ role: 'user', content: input }] : asList(input ?? []);
}

const isMessage = (item: unknown): item is Body => isObject(item) && 'role' in item && 'content' in item;

/** A tool's result is a string, a list of parts, or a shell's list of `stdout` and `stderr`. */
function resultText(output: unknown): string {
  const texts: string[] = [];
  for (const part of asList(output))
    for (const text of isObject(part) ? [part.text, part.stdout, part.stderr] : [part])
      if (typeof text === 'string') texts.push(text);
  return texts.join('\n');
}

/** What the model reads in an item: a message, or what a tool gave back. */
function itemText(item: unknown): string {
  if (isMessage(item)) return messageText(item);
  return isObject(item) ? resultText(item.output) : '';
}

export class ResponsesRequest extends ScannedRequest {
  readonly n = 1;
  readonly background: boolean;
  private readonly input: Member | undefined;

  constructor(protocol: Protocol, body: ScannedBody) {
    super(protocol, body);
    this.background = this.field('background') === true;
    this.input = body.own.get('input');
  }

  private instructions(): string {
    const instructions = this.field('instructions');
    return typeof instructions === 'string' ? instructions : '';
  }

  private inputItems(): unknown[] {
    return itemsOf(this.input && this.decode(this.input));
  }

  /** `instructions` are the system prompt, so they come first, as they would in chat. */
  protected decodeFirstMessage(): string {
    const instructions = this.instructions();
    if (instructions) return instructions;
    const first = this.input?.first && this.decode(this.input.first);
    return messageText(isMessage(first) ? first : this.inputItems().find(isMessage));
  }

  protected decodeText(): string {
    return [this.instructions(), ...this.inputItems().map(itemText)].filter((text) => text).join('\n');
  }
}

export function parseResponses(protocol: Protocol, bytes: Buffer, maxDepth: number): ParsedRequest {
  const body = scanBody(bytes, maxDepth, ACTED_ON);
  if (body.kind === 'invalid') return body;
  const input = body.own.get('input');
  const opens = input ? body.bytes[input.start] : NULL;
  if (opens !== NULL && opens !== QUOTE && opens !== OPEN_ARRAY) {
    return invalid('invalid_type', 'input', 'must be a string or an array');
  }
  if (opens === NULL && !STORED_INPUTS.some((key) => ownValue(body, key))) {
    return invalid('missing_required_parameter', 'input', 'is required');
  }
  const background = ownValue(body, 'background') ?? false;
  if (typeof background !== 'boolean') return invalid('invalid_type', 'background', 'must be true or false');
  return { kind: 'request', request: new ResponsesRequest(protocol, body) };
}

/** A list, since some servers take no string as `input`. */
export function build({ system, user, params }: Prompt): Body {
  return { ...params, ...(system !== undefined && { instructions: system }), input: itemsOf(user) };
}

export function replayable(body: Body): Body {
  const stays = (key: string): boolean => !DELIVERY.includes(key) && (ACTED_ON.has(key) || !ACTED_ON.has(foldKey(key)));
  return Object.fromEntries(Object.entries(body).filter(([key]) => stays(key)));
}

function withInputText(message: Body, text: string): Body {
  const { content } = message;
  const hasNoText = Array.isArray(content) && !content.some((part) => isObject(part) && typeof part.text === 'string');
  return hasNoText ? { ...message, content: [...content, { type: 'input_text', text }] } : withText(message, text);
}

export function append(body: Body, text: { system: string; user: string }): Body {
  const items = itemsOf(body.input);
  const roles = items.map((item) => isMessage(item) && item.role);
  const instructed = typeof body.instructions === 'string' && body.instructions !== '';
  const system = instructed ? -1 : roles.findIndex((role) => role === 'system' || role === 'developer');
  const user = roles.lastIndexOf('user');
  return {
    ...body,
    ...(instructed && { instructions: body.instructions + text.system }),
    input: items.map((item, index) => {
      if (index === system) return withInputText(item as Body, text.system);
      return index === user ? withInputText(item as Body, instructed || system >= 0 ? text.user : text.system) : item;
    }),
  };
}
