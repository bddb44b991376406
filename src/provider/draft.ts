import { randomUUID } from 'node:crypto';
import type { Choice, ToolCall } from '../contract/types.ts';
import { isObject } from '../json/object.ts';

const REASONING_PARTS = new Set<unknown>(['thinking', 'reasoning', 'redacted_thinking']);
/** What a tool call or a piece of reasoning that is not plain text counts for against the reply limit, in bytes. */
const OBJECT_BYTES = 64;

const present = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));

/** One choice, built up from a whole message or from a stream's deltas. */
export class Draft {
  finish: Choice['finish'] | undefined = undefined;
  /** Text came after a finish reason, so this provider's finish reasons do not mark the end. */
  ranOn = false;
  /** Bytes of output so far, reasoning included. */
  size = 0;
  /** Names the first part of the message that has no normalised form. */
  foreign: string | undefined = undefined;
  private content: string | null = null;
  private refusal: string | null = null;
  private readonly toolCalls: ToolCall[] = [];
  private callAt: Map<unknown, ToolCall> | undefined = undefined;
  private logprobs: { content: unknown[] | null; refusal: unknown[] | null } | undefined = undefined;
  private readonly soundFrame: () => boolean;

  /** `soundFrame` says whether the JSON being read is safe to take structured values from. */
  constructor(soundFrame: () => boolean) {
    this.soundFrame = soundFrame;
  }

  addMessage(message: Record<string, unknown>, isDelta: boolean): void {
    const { content, refusal, tool_calls: calls } = message;
    if (Array.isArray(content)) for (const part of content) this.addPart(part);
    else this.addText('content', content);
    if (refusal) this.addText('refusal', refusal);
    if (Array.isArray(calls)) for (const call of calls) this.addCall(call, isDelta);
    else if (calls) this.reject('tool calls that are not a list');

    const reasoning = message.reasoning_content || message.reasoning || message.reasoning_details;
    if (typeof reasoning === 'string') this.counted(reasoning);
    else if (present(reasoning)) this.size += OBJECT_BYTES;

    // Some servers send a `function_call` with empty fields beside every answer.
    const legacy = message.function_call;
    if (isObject(legacy) ? legacy.name || legacy.arguments : legacy) this.reject('a legacy function_call');
    if (present(message.audio) || present(message.images)) this.reject('audio or images');
  }

  /** Whether a message that should only repeat the text so far has other text. */
  differsFrom({ content }: Record<string, unknown>): boolean {
    return typeof content === 'string' && content !== '' && content !== this.content;
  }

  addLogprobs(given: Record<string, unknown>): void {
    if (!this.soundFrame()) return;
    this.logprobs ??= { content: null, refusal: null };
    for (const key of ['content', 'refusal'] as const) {
      const tokens = given[key];
      if (!Array.isArray(tokens)) continue;
      this.logprobs[key] ??= [];
      for (const token of tokens) this.logprobs[key].push(token);
    }
  }

  /** Forgets the text so far, which a live stream has no more use for. */
  forget(): void {
    this.content = null;
    this.logprobs = undefined;
  }

  toChoice(): Choice {
    const { content, refusal, toolCalls, logprobs } = this;
    for (const call of toolCalls) {
      call.id ||= `call_${randomUUID()}`;
      if (!call.function.name) this.reject('a tool call with no name');
    }
    // Gemini ends a tool call with `stop`, and clients look for `tool_calls` before they run one.
    const ended = this.finish ?? 'stop';
    const finish = ended === 'stop' && toolCalls.length > 0 ? 'tool_calls' : ended;
    return logprobs ? { content, toolCalls, refusal, finish, logprobs } : { content, toolCalls, refusal, finish };
  }

  private counted(text: string): string {
    this.size += Buffer.byteLength(text);
    return text;
  }

  private reject(part: string): void {
    this.foreign ??= part;
    this.size += OBJECT_BYTES;
  }

  private addText(field: 'content' | 'refusal', text: unknown): void {
    if (typeof text === 'string') this[field] = (this[field] ?? '') + this.counted(text);
    else if (text !== null && text !== undefined) this.reject(`${field} that is not text`);
  }

  private addPart(part: unknown): void {
    if (!isObject(part)) this.addText('content', part);
    else if (part.type === 'text' || part.type === 'output_text') this.addText('content', part.text);
    else if (part.type === 'refusal') this.addText('refusal', part.refusal);
    else if (REASONING_PARTS.has(part.type)) this.size += OBJECT_BYTES;
    else this.reject('a content part that is not text');
  }

  private addCall(given: unknown, isDelta: boolean): void {
    const fields = isObject(given) && (given.type || 'function') === 'function' ? (given.function ?? {}) : undefined;
    if (!isObject(given) || !isObject(fields)) {
      this.reject('a tool call that is not a function call');
      return;
    }
    const id = typeof given.id === 'string' ? given.id : '';
    const name = typeof fields.name === 'string' ? fields.name : '';
    const call = (isDelta && this.continued(given.index, id, name)) || this.startCall();
    if (isDelta) this.callAt = (this.callAt ?? new Map()).set(given.index, call);
    call.id ||= this.counted(id);
    if (name !== call.function.name) call.function.name += this.counted(name);

    const written = fields.arguments ?? '';
    if (typeof written === 'string') call.function.arguments += this.counted(written);
    else if (this.soundFrame()) call.function.arguments += this.counted(JSON.stringify(written));
    else this.reject('tool arguments with a repeated key or too deep a nesting');

    if (given.extra_content && this.soundFrame()) {
      call.extra_content = given.extra_content;
      this.counted(JSON.stringify(given.extra_content));
    }
  }

  /** The call that a delta adds to. Gemini gives no index and Ollama gives every call the same, so a new id starts a new call. */
  private continued(index: unknown, id: string, name: string): ToolCall | undefined {
    const indexed = typeof index === 'number';
    const call = indexed ? this.callAt?.get(index) : this.toolCalls.at(-1);
    if (id && call?.id) return id === call.id ? call : undefined;
    return !indexed && name ? undefined : call;
  }

  private startCall(): ToolCall {
    const call: ToolCall = { id: '', type: 'function', function: { name: '', arguments: '' } };
    this.toolCalls.push(call);
    this.size += OBJECT_BYTES;
    return call;
  }
}
