import { randomUUID } from 'node:crypto';
import type { Choice, Declared, ToolCall } from '../../contract/types.ts';
import { membersOf } from '../../json/access.ts';
import { isObject } from '../../json/object.ts';
import type { Finish } from '../finish.ts';
import { absentArguments, NO_ARGUMENTS } from '../no-arguments.ts';
import { MAX_PIECES } from '../reading.ts';
import { endOf } from '../text-mark.ts';
import { addReasoning, type Reasoning } from './reasoning.ts';
import type { ChatRequest } from './request.ts';

const REASONING_PARTS = new Set<unknown>(['thinking', 'reasoning', 'redacted_thinking']);
/** What a tool call or a piece of reasoning that is not plain text counts for against the reply limit, in bytes. */
const OBJECT_BYTES = 64;

/** Where a legacy `function_call` is gathered, apart from any tool call. */
const LEGACY_INDEX = -1;

const present = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));

function repeatsCall(legacy: unknown, calls: unknown): boolean {
  const first = Array.isArray(calls) && isObject(calls[0]) ? calls[0].function : undefined;
  return isObject(first) && isObject(legacy) && first.name === legacy.name && first.arguments === legacy.arguments;
}

/** One choice, built up from a whole message or from a stream's deltas. */
export class ChoiceAccumulator {
  finish: Finish | undefined = undefined;
  /** The provider's own word for `finish`. */
  finishWord = '';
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
  private reasoning: Reasoning = {};
  private annotations: Record<string, unknown>[] = [];
  private usesFunctions: boolean | undefined = undefined;

  /** `soundFrame` says whether the JSON being read is safe to take structured values from. */
  constructor(
    private readonly request: ChatRequest,
    private readonly soundFrame: () => boolean,
  ) {}

  get pieces(): number {
    return this.toolCalls.length + this.annotations.length;
  }

  addMessage(message: Record<string, unknown>, isDelta: boolean): void {
    const { content, refusal, tool_calls: calls } = message;
    if (Array.isArray(content)) for (const part of content) this.addPart(part);
    else this.addText('content', content);
    if (refusal) this.addText('refusal', refusal);
    if (Array.isArray(calls)) for (const call of calls.slice(0, MAX_PIECES + 1)) this.addCall(call, isDelta);
    else if (calls) this.reject('tool calls that are not a list');

    this.size += addReasoning(this.reasoning, message, isDelta);
    // Reasoning in any other shape is not kept, but shows that the model is at work.
    if (isObject(message.reasoning)) this.size += OBJECT_BYTES;
    const { extra_content: extra, annotations, function_call: legacy } = message;
    // Gemini marks each delta of a thought this way, and only the one with a signature is needed.
    if (isObject(extra) && isObject(extra.google) && extra.google.thought_signature && this.soundFrame()) {
      this.reasoning.extra_content = extra;
    }
    if (Array.isArray(annotations) && annotations.length > 0 && this.soundFrame()) {
      for (const annotation of annotations) if (isObject(annotation)) this.annotations.push(annotation);
    }

    // Some servers send a `function_call` with empty fields beside every answer, or a copy of their tool call.
    if ((isObject(legacy) ? legacy.name || legacy.arguments : legacy) && !repeatsCall(legacy, calls)) {
      this.usesFunctions ??= this.request.usesFunctions;
      if (this.usesFunctions) this.addCall({ index: LEGACY_INDEX, function: legacy }, isDelta);
      else this.reject('a function_call, though the request offers no functions');
    }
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

  /** Forgets what a live stream has no more use for: all but the end of its text. */
  forget(): void {
    this.content &&= endOf(this.content);
    this.logprobs = undefined;
    this.reasoning = {};
    this.annotations = [];
  }

  toChoice(declared: Declared): Choice {
    const { content, refusal, toolCalls, logprobs, reasoning, annotations } = this;
    for (const call of toolCalls) {
      call.id ||= `call_${randomUUID()}`;
      if (!call.function.name) this.reject('a tool call with no name');
      if (call.type === 'function' && NO_ARGUMENTS.test(call.function.arguments)) {
        call.function.arguments = this.finish ? absentArguments(declared, call.function.name) : '';
      }
    }
    // Gemini ends a tool call with `stop`, and clients look for `tool_calls` before they run one.
    const ended =
      this.finish === 'length' || this.finish === 'content_filter' || this.finish === 'tool_calls'
        ? this.finish
        : 'stop';
    const finish = ended === 'stop' && toolCalls.length > 0 ? 'tool_calls' : ended;
    const choice: Choice = { content, toolCalls, refusal, finish };
    if (logprobs) choice.logprobs = logprobs;
    if (Object.keys(reasoning).length > 0) choice.reasoning = reasoning;
    if (annotations.length > 0) choice.annotations = annotations;
    return choice;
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
    const { type, custom, function: called } = membersOf(given);
    const isCustom = isObject(custom) && (type === 'custom' || !called);
    const ofFunction = (type || 'function') === 'function' ? (called ?? {}) : undefined;
    const fields = isCustom ? { name: custom.name, arguments: custom.input } : ofFunction;
    if (!isObject(given) || !isObject(fields)) {
      this.reject('a tool call of an unknown type');
      return;
    }
    const id = typeof given.id === 'string' ? given.id : '';
    const name = typeof fields.name === 'string' ? fields.name : '';
    const call = (isDelta && this.continued(given.index, id, name)) || this.startCall();
    if (isDelta) this.callAt = (this.callAt ?? new Map()).set(given.index, call);
    if (isCustom) call.type = 'custom';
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

  /**
   * The call that a delta adds to. Gemini gives no index and Ollama gives every call the same, so a new id with a name starts
   * a new call. Other servers put a new id on every piece of one call, but name it only once.
   */
  private continued(index: unknown, id: string, name: string): ToolCall | undefined {
    const indexed = typeof index === 'number';
    const call = indexed ? this.callAt?.get(index) : this.toolCalls.at(-1);
    if (id && call?.id) return id === call.id || !name ? call : undefined;
    return !indexed && name ? undefined : call;
  }

  private startCall(): ToolCall {
    const call: ToolCall = { id: '', type: 'function', function: { name: '', arguments: '' } };
    this.toolCalls.push(call);
    this.size += OBJECT_BYTES;
    return call;
  }
}
