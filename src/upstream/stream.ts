import { createParser, type EventSourceMessage, type EventSourceParser, type ParseError } from 'eventsource-parser';
import { parseJson } from '../json/object.ts';
import { broken, isKeepAlive, KEEP_ALIVE } from '../protocol/reading.ts';
import type { ReadResult, ReplyAccumulator } from '../protocol/types.ts';

/** A token of four bytes comes in a frame of some 250, so a stream may be this many times the limit on its output... */
const FRAMING_RATIO = 64;
/** ...but no more than this many bytes over it, which frames a quarter of a million tokens. */
const MAX_FRAMING = 64 * 1024 * 1024;
/** Data that holds no output: a comment that a relay wrapped as data, an empty value or a keep-alive word. */
const FILLER = /^(?::.*|null|\{\}|\[\]|""|["[]?(?:ping|pong|keep[-_ ]?alive|heartbeat)["\]]?)$/i;

/**
 * Reads server-sent events into an accumulator. The reply limit bounds its output, and also the bytes between two tokens,
 * which stops an endless line or endless comments.
 */
export class StreamReader {
  /** Data frames not yet relayed, if they are being kept. */
  frames: string | undefined;
  private result: ReadResult | undefined = undefined;
  private bytes = 0;
  private sinceToken = 0;
  private readonly parser: EventSourceParser;

  constructor(
    private readonly accumulator: ReplyAccumulator,
    private readonly limit: number,
    relayed: boolean,
  ) {
    this.frames = relayed ? '' : undefined;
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

  get overLimit(): boolean {
    const { accumulator, limit } = this;
    const framed = Math.min(limit * FRAMING_RATIO, limit + MAX_FRAMING);
    return Math.max(accumulator.size, accumulator.kept, this.sinceToken) > limit || this.bytes > framed;
  }

  /** Gives the result once there is one. `bytes` is the size of the text as it came. */
  feed(text: string, bytes: number): ReadResult | undefined {
    const { accumulator } = this;
    const before = accumulator.size;
    this.parser.feed(text);
    this.bytes += bytes;
    this.sinceToken = accumulator.size > before ? 0 : this.sinceToken + bytes;
    return this.result;
  }

  /** A last frame may lack its blank line. */
  end(): ReadResult {
    return this.feed('\n\n', 0) ?? this.accumulator.endStream();
  }

  private read({ event, data }: EventSourceMessage): ReadResult | undefined {
    if (event === 'error') return this.failed(parseJson(data) ?? data);
    const text = data.trim();
    if (text === '' || FILLER.test(text) || (event && KEEP_ALIVE.test(event))) return undefined;
    const chunk = parseJson(text);
    if (isKeepAlive(chunk)) return undefined;
    const result = this.accumulator.addEvent(chunk, text);
    if (this.frames !== undefined && (!result || result.kind === 'reply'))
      this.frames += this.accumulator.frame(chunk, text);
    return result;
  }

  /** A line that is no event may be an error or a garbled frame, and skipping it would leave a hole in the text. */
  private readStray({ type, field, value = '', line = '' }: ParseError): ReadResult | undefined {
    if (type !== 'unknown-field' || line.trim() === '' || FILLER.test(line.trim())) return undefined;
    if (field?.trim() === 'data') return this.read({ data: value });
    const error = parseJson(field === 'error' ? value : line);
    return error ? this.failed(error) : broken('the stream has a line that is no event');
  }

  private failed(body: unknown): ReadResult {
    return this.accumulator.spoiled ? this.accumulator.endStream() : { kind: 'error', body };
  }
}
