import type { Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import type { Dispatcher } from 'undici';
import type { ByteBudget } from './byte-budget.ts';
import { Deadline } from './deadline.ts';
import { broken, fault, networkFault, type UntimedOutcome } from './faults.ts';
import { Relay } from './relay.ts';
import { providerRequestId } from './request-id.ts';
import { ResponseReader } from './response.ts';
import { type Headers, header } from './retry-after.ts';
import type { Call, CallSettings, Outcome } from './types.ts';
import { VerbatimReader } from './verbatim.ts';

type Controller = Dispatcher.DispatchController;

const DECOMPRESSORS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);
/** How long a response may stay open after its stream has ended, in milliseconds. Letting it end keeps its connection for reuse. */
const LINGER_MS = 1000;
const CANCELLED: UntimedOutcome = { kind: 'cancelled' };
const ABANDONED = new Error('The call was abandoned.');

/** One HTTP exchange with a provider, from its dispatch to its one outcome. */
export class UpstreamExchange implements Dispatcher.DispatchHandler {
  private controller: Controller | undefined = undefined;
  private reader: ResponseReader | VerbatimReader | undefined = undefined;
  private decompressor: Transform | undefined = undefined;
  private linger: NodeJS.Timeout | undefined = undefined;
  private connected = true;
  private providerRequestId: string | undefined = undefined;
  private result: UntimedOutcome | undefined = undefined;
  private held = 0;
  private readonly relay: Relay | undefined;
  private readonly deadline: Deadline;
  private readonly cancel = (): void => {
    const { call, reader } = this;
    const result = (call.signal?.aborted && reader instanceof VerbatimReader && reader.finished) || CANCELLED;
    this.end(result);
    // A client that has gone may never take the frames that the outcome is waiting on.
    this.settle(result);
  };

  constructor(
    private readonly call: Call,
    private readonly settings: CallSettings,
    private readonly budget: ByteBudget,
    private readonly resolve: (outcome: Outcome) => void,
  ) {
    this.deadline = new Deadline(call, settings.timeouts, (result) => this.fail(result));
    this.relay = call.relay && this.relayTo(call.relay);
    call.signal?.addEventListener('abort', this.cancel);
  }

  onRequestStart(controller: Controller): void {
    this.controller = controller;
    if (this.result) controller.abort(ABANDONED);
  }

  onResponseStart(_controller: Controller, status: number, headers: Headers): void {
    if (status < 200) return;
    this.providerRequestId = providerRequestId(headers);
    const Reader = this.call.verbatim ? VerbatimReader : ResponseReader;
    this.reader = new Reader(this.call, status, headers, this.settings.limits.replyBytes);
    const encoding = header(headers, 'content-encoding').toLowerCase();
    // Any other label is ignored: either it is wrong, or the body will fail to parse.
    this.decompressor = DECOMPRESSORS.get(encoding)?.()
      .on('data', (chunk: Buffer) => this.read(chunk))
      .on('drain', () => this.connected && this.controller?.resume())
      .on('end', () => this.readEnd())
      .on('error', () => this.fail(broken(`the reply is not valid ${encoding}`)));
  }

  onResponseData(controller: Controller, chunk: Buffer): void {
    if (this.result) controller.abort(ABANDONED);
    else if (!this.decompressor) this.read(chunk);
    else if (!this.decompressor.write(chunk)) controller.pause();
  }

  onResponseEnd(): void {
    this.disconnected();
    if (this.result) return;
    if (this.decompressor) this.decompressor.end();
    else this.readEnd();
  }

  onResponseError(_controller: Controller | undefined, error: Error): void {
    this.disconnected();
    if (!this.result) this.fail(networkFault(error, this.reader !== undefined));
  }

  private disconnected(): void {
    this.connected = false;
    clearTimeout(this.linger);
  }

  private fail(result: UntimedOutcome): void {
    this.end(this.reader?.orStatus(result) ?? result);
  }

  private read(chunk: Buffer): void {
    const { reader } = this;
    if (!reader || this.result) return;
    const before = reader.output;
    const result = reader.feed(chunk) ?? this.hold(reader.held);
    if (result) {
      this.end(result);
      return;
    }
    if (reader.whole) this.deadline.relax();
    else if (reader.output > before) this.deadline.progress(reader.thinking);
    this.relay?.flush();
  }

  private hold(bytes: number): UntimedOutcome | undefined {
    const fits = this.budget.resize(this.held, bytes);
    this.held = bytes;
    return fits
      ? undefined
      : fault('reply_too_large', 'the large replies under way have filled their share of limits.bytesInFlight');
  }

  private readEnd(): void {
    if (!this.reader || this.result) return;
    this.end(this.reader.end());
  }

  private relayTo(write: NonNullable<Call['relay']>): Relay {
    return new Relay((frames) => write(frames, this.providerRequestId), {
      take: () => this.reader?.takeFrames(this.result) ?? '',
      pause: () => {
        if (this.result) return;
        this.deadline.pause();
        (this.decompressor ?? this.controller)?.pause();
      },
      resume: () => {
        if (this.result) return;
        this.deadline.resume();
        (this.decompressor ?? this.controller)?.resume();
      },
      cancel: this.cancel,
    });
  }

  private end(result: UntimedOutcome): void {
    if (this.result) return;
    this.result = result;
    this.hold(0);
    this.deadline.clear();
    this.decompressor?.destroy();
    if (this.connected && this.reader?.done) {
      this.linger = setTimeout(() => this.controller?.abort(ABANDONED), LINGER_MS).unref();
      this.controller?.resume();
    } else if (this.connected) this.controller?.abort(ABANDONED);
    if (this.relay) this.relay.flush().then(() => this.settle(result));
    else this.settle(result);
  }

  private settle(result: UntimedOutcome): void {
    this.call.signal?.removeEventListener('abort', this.cancel);
    const { providerRequestId, reader } = this;
    this.resolve({ latencyMs: this.deadline.elapsed(), outputBytes: reader?.output, providerRequestId, ...result });
  }
}
