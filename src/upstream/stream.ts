import { createParser, type EventSourceMessage, type EventSourceParser, type ParseError } from 'eventsource-parser';
import { isObject } from '../json/object.ts';
import { type CompletionAccumulator, parseJson } from '../protocol/chat/accumulator.ts';
import { broken, tooLarge, type UntimedOutcome } from './faults.ts';
import type { Call } from './types.ts';

/** A token of four bytes comes in a frame of some 250, so a stream may be this many times the limit on its output... */
const FRAMING_RATIO = 64;
/** ...but no more than this many bytes over it, which frames a quarter of a million tokens. */
const MAX_FRAMING = 64 * 1024 * 1024;
const KEEP_ALIVE = /^(?:ping|pong|keep[-_ ]?alive|heartbeat)$/i;
/** Data that holds no output: a comment that a relay wrapped as data, an empty value or a keep-alive word. */
const FILLER = /^(?::.*|null|\{\}|\[\]|""|["[]?(?:ping|pong|keep[-_ ]?alive|heartbeat)["\]]?)$/i;

function isKeepAlive(chunk: unknown): boolean {
  if (!isObject(chunk) || chunk.choices || chunk.error) return false;
  const names = [chunk.type, chunk.event, chunk.object, chunk.message, ...Object.keys(chunk)];
  return names.some((name) => typeof name === 'string' && KEEP_ALIVE.test(name));
}

/**
 * Reads server-sent events into a gatherer. The reply limit bounds its output, and also the bytes between two tokens,
 * which stops an endless line or endless comments.
 */
export class StreamReader {
  /** Whether the provider has sent `[DONE]`. */
  done = false;
  /** Data frames not yet relayed, if they are being kept. */
  frames: string | undefined;
  private result: UntimedOutcome | undefined = undefined;
  private bytes = 0;
  private sinceToken = 0;
  private readonly parser: EventSourceParser;
  private readonly accumulator: CompletionAccumulator;
  private readonly limit: number;
  /** The model's params ask for a usage chunk, whose empty `choices` this client does not expect. */
  private readonly unaskedUsage: boolean;

  constructor(accumulator: CompletionAccumulator, limit: number, { relay, model, request }: Call) {
    this.accumulator = accumulator;
    this.limit = limit;
    this.frames = relay ? '' : undefined;
    this.unaskedUsage = Boolean(model.params.stream_options) && !request.includeUsage;
    this.parser = createParser({
      onEvent: (event) => {
        this.result ??= this.read(event);
      },
      onError: (error) => {
        this.result ??= this.readStray(error);
      },
    });
  }

  get held(): number {
    return this.accumulator.size + this.accumulator.kept + this.sinceToken;
  }

  /** Gives an ending once there is one. `bytes` is the size of the text as it came. */
  feed(text: string, bytes: number): UntimedOutcome | undefined {
    const { accumulator, limit } = this;
    const before = accumulator.size;
    this.parser.feed(text);
    this.bytes += bytes;
    this.sinceToken = accumulator.size > before ? 0 : this.sinceToken + bytes;
    const framed = Math.min(limit * FRAMING_RATIO, limit + MAX_FRAMING);
    const over = Math.max(accumulator.size, accumulator.kept, this.sinceToken) > limit || this.bytes > framed;
    return over ? tooLarge(limit) : this.result;
  }

  /** A last frame may lack its blank line. */
  end(): UntimedOutcome {
    return this.feed('\n\n', 0) ?? this.accumulator.end(false, undefined);
  }

  private read({ event, data }: EventSourceMessage): UntimedOutcome | undefined {
    if (event === 'error') return this.accumulator.complain(parseJson(data) ?? data);
    const text = data.trim();
    if (text === '' || FILLER.test(text) || (event && KEEP_ALIVE.test(event))) return undefined;
    if (text === '[DONE]') {
      this.done = true;
      return this.accumulator.end(true, undefined);
    }
    const chunk = parseJson(text);
    if (isKeepAlive(chunk)) return undefined;
    const result = this.accumulator.add(chunk, text, true);
    if (result || this.frames === undefined) return result;
    if (this.unaskedUsage && !(chunk as { choices?: unknown[] }).choices?.length) return undefined;
    this.frames += `data: ${text.replaceAll('\n', ' ')}\n\n`;
    return undefined;
  }

  /** A line that is no event may be an error or a garbled frame, and skipping it would leave a hole in the text. */
  private readStray({ type, field, value = '', line = '' }: ParseError): UntimedOutcome | undefined {
    if (type !== 'unknown-field' || line.trim() === '' || FILLER.test(line.trim())) return undefined;
    if (field?.trim() === 'data') return this.read({ data: value });
    const error = parseJson(field === 'error' ? value : line);
    return error ? this.accumulator.complain(error) : broken('the stream has a line that is no event');
  }
}
