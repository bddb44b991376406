import { StringDecoder } from 'node:string_decoder';
import { parseJson } from '../json/object.ts';
import { targetIn } from '../protocol/params.ts';
import { sideAccumulator } from '../protocol/side-endpoints.ts';
import type { ReadResult, ReplyAccumulator } from '../protocol/types.ts';
import { classify, missingPath } from './classify.ts';
import { DeltaJoiner } from './delta-joiner.ts';
import { broken, fault, tooLarge, type UntimedOutcome } from './faults.ts';
import { readProviderError } from './provider-error.ts';
import { type Headers, retryAfterMs } from './retry-after.ts';
import { StreamReader } from './stream.ts';
import type { Call } from './types.ts';

/** The start of an SSE comment or field. Providers stream when not asked, fail to when asked, and label either wrongly. */
const STARTS_STREAM = /^[:deir]/;

/** Reads the decompressed body of a provider's response, streamed or whole, to its outcome. */
export class ResponseReader {
  private readonly accumulator: ReplyAccumulator;
  private readonly decoder = new StringDecoder('utf8');
  /** A live stream keeps its own events. */
  private readonly joiner: DeltaJoiner | undefined;
  private stream: StreamReader | undefined = undefined;
  private text = '';
  private bytes = 0;
  private replayed = false;

  constructor(
    private readonly call: Call,
    private readonly status: number,
    private readonly headers: Headers,
    private readonly limit: number,
  ) {
    const { request, model, format, unjudged, relay } = call;
    this.joiner = request.stream && !relay ? new DeltaJoiner(request.protocol) : undefined;
    this.accumulator = call.side
      ? sideAccumulator(call.side)
      : request.protocol.accumulate({
          request,
          model: targetIn(request.protocol.name, model),
          format,
          judged: !unjudged && !relay,
          relayed: Boolean(relay),
        });
  }

  /** Grows with every token of a stream, and with nothing else. */
  get output(): number {
    return this.accumulator.size;
  }

  get thinking(): boolean {
    return this.accumulator.thinking === true;
  }

  /** About how many bytes of the reply are in memory. */
  get held(): number {
    return this.stream?.held ?? this.bytes;
  }

  /** Whether the body has begun, and is no stream. */
  get whole(): boolean {
    return this.text !== '';
  }

  /** Whether a stream has said that it is over, though its connection may not have. */
  get done(): boolean {
    return this.accumulator.done;
  }

  /** Gives the outcome once there is one. */
  feed(chunk: Buffer): UntimedOutcome | undefined {
    let text = this.decoder.write(this.joiner?.join(chunk) ?? chunk);
    if (!this.stream && !this.whole) {
      // Blank lines keep a connection alive while the model works.
      text = text.trimStart();
      if (this.status < 300 && STARTS_STREAM.test(text)) {
        this.stream = new StreamReader(this.accumulator, this.limit, Boolean(this.call.relay));
      }
    }
    if (this.stream) {
      const result = this.stream.feed(text, chunk.length);
      return this.stream.overLimit ? tooLarge(this.limit) : result && this.outcomeOf(result);
    }
    this.bytes += chunk.length;
    if (this.bytes > this.limit) return this.orStatus(tooLarge(this.limit));
    this.text += text;
    return undefined;
  }

  end(): UntimedOutcome {
    if (this.stream) return this.outcomeOf(this.stream.end());
    const { text, accumulator, status } = this;
    if (status >= 300) return this.classifyError(parseJson(text.replace(/^data:/, '')) ?? text);
    if (text === '') return broken('the reply is empty');
    return this.outcomeOf(accumulator.readWhole(text));
  }

  /** For a body that could not be read: an error status says more than why. */
  orStatus(result: UntimedOutcome): UntimedOutcome {
    return this.status < 300 ? result : this.classifyError('');
  }

  /** The frames that are due to a live stream's client. There are none before the first token, while a failover is still unseen. */
  takeFrames(result: UntimedOutcome | undefined): string {
    if (!this.stream) {
      if (result?.kind !== 'reply' || this.replayed) return '';
      this.replayed = true;
      return this.call.request.protocol.renderEvents(result.completion, this.call.request);
    }
    const { frames } = this.stream;
    if (!frames || (result ? result.kind !== 'reply' : this.output === 0)) return '';
    this.stream.frames = '';
    return frames;
  }

  private outcomeOf(result: ReadResult): UntimedOutcome {
    if (result.kind === 'error') return this.classifyError(result.body);
    return result.kind === 'broken' ? fault('bad_response', result.summary, { retryable: result.retryable }) : result;
  }

  /** `body` is the error's JSON, or else its text. */
  private classifyError(body: unknown): UntimedOutcome {
    const error = readProviderError(this.status, body, this.call.model.provider);
    return missingPath(error, this.call) ?? classify(error, retryAfterMs(this.headers, Date.now()));
  }
}
