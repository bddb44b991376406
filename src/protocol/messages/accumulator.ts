import { randomUUID } from 'node:crypto';
import type { Choice } from '../../contract/types.ts';
import { listOf, membersOf } from '../../json/access.ts';
import { isObject, parseJson } from '../../json/object.ts';
import { scanJson } from '../../json/scan.ts';
import { doubtOf } from '../completeness.ts';
import {
  broken,
  isListedError,
  isProviderError,
  MAX_DEPTH,
  MAX_PIECES,
  nameOf,
  TOO_MANY_PIECES,
  textOf,
  uncheckable,
} from '../reading.ts';
import { sseEvent } from '../sse.ts';
import type { Body, Completion, ReadOptions, ReadResult, ReplyAccumulator, Usage } from '../types.ts';
import { Block, contentOf } from './blocks.ts';
import { finishOf, isSpoiled, prefillOf, readStop, type Stop, wasCut } from './stop.ts';
import { writtenInputs } from './tool-input.ts';
import { mergeUsage } from './usage.ts';

/** The start of such a block is no token yet. Hidden thinking may follow it, for minutes and in silence. */
const STARTS_EMPTY = new Set<unknown>(['text', 'thinking']);
const EVENT_NAME = /^[\w.]{1,64}$/;
/** The fields of a message that its client needs and that hold none of the model's text. */
const WIRE_FIELDS = [
  'stop_sequence',
  'stop_details',
  'container',
  'context_management',
  'input_transformations',
  'diagnostics',
];

const isTooDeep = (json: string): boolean =>
  json.length > MAX_DEPTH && scanJson(Buffer.from(json), { maxDepth: MAX_DEPTH }).kind === 'too_deep';

/** Builds a completion from a whole message or from a stream's events, by the same rules. */
export class MessageAccumulator implements ReplyAccumulator {
  size = 0;
  kept = 0;
  done = false;
  private id: string | undefined = undefined;
  private model = '';
  private usage: Usage | undefined = undefined;
  private stop: Stop | undefined = undefined;
  private readonly wire: Body = {};
  /** By the provider's index, in the order that they began. */
  private readonly blocks = new Map<unknown, Block>();
  private pieces = 0;
  /** Whether the last event only repeated an earlier one. */
  private repeated = false;
  /** A part of the reply that could not be put together. */
  private foreign: string | undefined = undefined;

  constructor(private readonly options: ReadOptions) {}

  get spoiled(): boolean {
    return isSpoiled(this.stop);
  }

  readWhole(text: string): ReadResult {
    const message = parseJson(text);
    if (isListedError(message)) return { kind: 'error', body: message };
    if (!isObject(message)) return broken('the reply is not a JSON object');
    if (isProviderError(message) && !isSpoiled(readStop(message.stop_reason))) return { kind: 'error', body: message };
    if (!Array.isArray(message.content))
      return broken('the reply is not a message of the Messages API', !message.choices);
    if (message.content.length > MAX_PIECES) return TOO_MANY_PIECES;
    if (isTooDeep(text)) return broken('the reply is nested too deeply', false);
    return this.start(message, text, ['content']) ?? this.end(text);
  }

  addEvent(event: unknown, data: string): ReadResult | undefined {
    this.repeated = false;
    if (data === '[DONE]') return this.stop ? this.end(undefined) : this.endUnmarked();
    if (!isObject(event)) return broken('an event of the stream is not a JSON object');
    if (event.type === 'content_block_delta') return this.addDelta(event, data);
    if (event.type === 'error' || (event.type === undefined && isProviderError(event)))
      return this.spoiled ? this.end(undefined) : { kind: 'error', body: event };
    if (typeof event.type !== 'string' || !EVENT_NAME.test(event.type))
      return broken('the stream is not in the Messages API', false);
    if (isTooDeep(data)) return broken('an event is nested too deeply', false);
    return this.addBoundary(event, data);
  }

  /** Clients go by an event's name, which some servers leave out. */
  frame(event: unknown, data: string): string {
    if (!isObject(event) || this.repeated || event.type === 'message_stop') return '';
    return sseEvent(nameOf(event.type ?? 'error'), data.replaceAll('\n', ' '));
  }

  endStream(): ReadResult {
    return this.stop ? this.end(undefined) : broken('the stream ended in the middle of the reply');
  }

  /** A relay's `[DONE]` with no stop reason before it. Output that no ending could mend is the model's all the same. */
  private endUnmarked(): ReadResult {
    const result = this.end(undefined);
    return result.kind === 'bad_output' ? result : this.endStream();
  }

  /** An event of any other type is ignored, as the API asks. */
  private addBoundary(event: Body, data: string): ReadResult | undefined {
    switch (event.type) {
      case 'message_start':
        return this.startStream(event.message, data);
      case 'content_block_start':
        if (!STARTS_EMPTY.has(membersOf(event.content_block).type)) this.size++;
        this.kept += this.options.relayed ? 0 : data.length;
        return this.addBlock(event.index, event.content_block, () => writtenInputs(data, ['content_block'])(0));
      case 'content_block_stop':
        if (event.incomplete === true) this.blocks.delete(event.index);
        return undefined;
      case 'message_delta':
        return this.addEnding({ ...event, ...(isObject(event.delta) && event.delta) });
      case 'message_stop':
        this.done = true;
        return this.end(undefined);
      default:
        return undefined;
    }
  }

  /** A relay that retries its own call may splice a second message into the stream. */
  private startStream(message: unknown, data: string): ReadResult | undefined {
    if (!isObject(message)) return broken('the stream starts with no message');
    if (this.id === undefined) return this.start(message, data, ['message', 'content']);
    this.repeated = nameOf(message.id) === this.id && this.blocks.size === 0 && listOf(message.content).length === 0;
    return this.repeated ? undefined : broken('the stream holds a second message');
  }

  private start(message: Body, source: string, path: string[]): ReadResult | undefined {
    this.id = nameOf(message.id);
    this.model = nameOf(message.model);
    const inputAt = writtenInputs(source, path);
    for (const [index, block] of listOf(message.content).entries()) {
      const result = this.addBlock(index, block, () => inputAt(index));
      if (result) return result;
    }
    return this.addEnding(message);
  }

  private addBlock(index: unknown, fields: unknown, writtenInput: () => string): ReadResult | undefined {
    if (this.id === undefined) return broken('the stream has no message_start');
    if (!isObject(fields) || typeof fields.type !== 'string') return broken('a content block has no type');
    if (this.blocks.has(index)) return broken('the stream starts a content block twice');
    const { type, text, input, to, citations } = fields;
    this.pieces += 1 + listOf(citations).length;
    if (this.pieces > MAX_PIECES) return TOO_MANY_PIECES;
    if (type === 'text' && typeof (text ?? '') !== 'string') this.foreign ??= 'a text block whose text is no string';
    if (type === 'tool_use' && !nameOf(fields.name)) this.foreign ??= 'a tool call with no name';
    // From here on, another model than the one that began is answering.
    if (type === 'fallback' && isObject(to)) this.model = nameOf(to.model);
    const hasInput = type === 'tool_use' && input !== undefined && input !== null;
    // Some relays pass on chat's arguments as a string.
    const json = hasInput ? (typeof input === 'string' ? input : writtenInput()) : undefined;
    this.blocks.set(index, new Block(fields, json || undefined));
    return undefined;
  }

  private addDelta({ index, delta }: Body, data: string): ReadResult | undefined {
    const block = this.blocks.get(index);
    if (!block || !isObject(delta)) return broken('the stream has a delta for no content block');
    const keep = !this.options.relayed;
    if (keep && (delta.type === 'citations_delta' || delta.type === 'compaction_delta')) {
      if (isTooDeep(data)) return broken('an event is nested too deeply', false);
      if (++this.pieces > MAX_PIECES) return TOO_MANY_PIECES;
      this.kept += data.length;
    }
    const added = block.add(delta, keep);
    if (added === undefined)
      this.foreign ??= `a delta of the type ${JSON.stringify(nameOf(delta.type))} in a ${nameOf(block.fields.type)} block`;
    this.size += added ?? 1;
    return undefined;
  }

  private addEnding(fields: Body): ReadResult | undefined {
    if (isObject(fields.usage)) this.usage = mergeUsage(this.usage, fields.usage);
    for (const key of WIRE_FIELDS) if (fields[key]) this.wire[key] = fields[key];
    const stop = readStop(fields.stop_reason);
    // A later `end_turn` never hides how the reply really ended.
    if (!stop || isSpoiled(this.stop) || (this.stop === 'unknown' && !isSpoiled(stop))) return undefined;
    if (stop === 'aborted')
      return broken(`the provider broke off the reply (${nameOf(fields.stop_reason).split(':', 1)[0]})`);
    this.stop = stop;
    this.wire.stop_reason = nameOf(fields.stop_reason);
    return undefined;
  }

  private end(raw: string | undefined): ReadResult {
    if (this.id === undefined) return broken('the stream has no message');
    const { options, stop, usage, wire } = this;
    const blocks = [...this.blocks.values()];
    if (blocks.some(({ fields, json }) => fields.type !== 'text' && fields.type !== 'tool_use' && isTooDeep(json)))
      return broken("a tool's input is nested too deeply", false);
    const content = contentOf(blocks, options.judged && options.format === 'json');
    const finish = finishOf(stop, content.toolCalls.length > 0);
    const explanation = finish === 'content_filter' && isObject(wire.stop_details) && wire.stop_details.explanation;
    const choice: Choice = { ...content, refusal: typeof explanation === 'string' ? explanation : null, finish };
    const unchecked = uncheckable(this.foreign, raw, options, () => textOf(choice));
    if (unchecked) return unchecked;
    if (options.judged) {
      const prefill = prefillOf(choice, options);
      if (prefill) {
        choice.content = prefill + choice.content;
        wire.prefill = prefill;
      }
      const doubt = doubtOf(choice, stop, nameOf(wire.stop_reason), options.format);
      if (doubt) return doubt;
      if (wasCut(choice, usage, options)) choice.finish = 'length';
    }
    const completion: Completion = {
      id: this.id || `msg_${randomUUID()}`,
      created: Math.floor(Date.now() / 1000),
      model: this.model || options.model.id,
      fingerprint: undefined,
      choices: [choice],
      usage,
      wire,
    };
    return { kind: 'reply', completion, raw };
  }
}
