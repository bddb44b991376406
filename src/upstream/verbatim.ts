import { StringDecoder } from 'node:string_decoder';
import { tooLarge, type UntimedOutcome } from './faults.ts';
import { redact } from './provider-error.ts';
import { ResponseReader } from './response.ts';
import { type Headers, header } from './retry-after.ts';
import type { Call, Verbatim } from './types.ts';

/** The headers that a client needs to read the body, and to time a retry. */
const PASSED_ON = ['content-type', 'retry-after', 'retry-after-ms', 'x-should-retry'];
const PLAIN_VALUE = /^[ -~]{1,200}$/;

/** Whether the provider itself reported a failure, as opposed to sending a reply that cannot be read. */
const isReportedFault = (outcome: UntimedOutcome): boolean =>
  outcome.kind === 'fault' && outcome.fault.status !== undefined;

/**
 * Keeps or relays a response's own bytes, to their end, while a `ResponseReader` reads the same bytes exactly as it does
 * for a route that enforces. What that reader finds never cuts the response short.
 */
export class VerbatimReader {
  private readonly reader: ResponseReader;
  private readonly decoder = new StringDecoder('utf8');
  private finding: UntimedOutcome | undefined;
  private unsent: Buffer[] = [];
  private unsentBytes = 0;
  private bytesAfterFinding = 0;
  /** The bytes go to the client as they come. Until the first token they wait, so that a failover is still unseen. */
  private live = false;

  constructor(
    private readonly call: Call,
    private readonly status: number,
    private readonly headers: Headers,
    private readonly limit: number,
  ) {
    this.reader = new ResponseReader({ ...call, relay: undefined }, status, headers, limit);
  }

  get output(): number {
    return this.reader.output + this.bytesAfterFinding;
  }

  get held(): number {
    return Math.max(this.reader.held, this.unsentBytes);
  }

  get thinking(): boolean {
    return !this.finding && this.reader.thinking;
  }

  get whole(): boolean {
    return this.reader.whole;
  }

  get done(): boolean {
    return this.reader.done;
  }

  /** The outcome of a stream that has said that it is over. Many clients hang up there, before the connection ends. */
  get finished(): UntimedOutcome | undefined {
    return this.finding && this.done ? this.end() : undefined;
  }

  feed(chunk: Buffer): UntimedOutcome | undefined {
    const { reader } = this;
    this.unsent.push(chunk);
    this.unsentBytes += chunk.length;
    if (this.finding) this.bytesAfterFinding += chunk.length;
    else this.finding = reader.feed(chunk);
    if (this.call.relay && this.status < 300 && !reader.whole)
      this.live ||= this.finding ? !isReportedFault(this.finding) : reader.output > 0;
    return !this.live && this.unsentBytes > this.limit ? this.orStatus(tooLarge(this.limit)) : undefined;
  }

  end(): UntimedOutcome {
    this.finding ??= this.reader.end();
    const { finding, status } = this;
    // A client that followed a redirect would leave the gateway, so that is the gateway's error.
    if (status >= 300 && status < 400) return finding;
    const verbatim = this.verbatim();
    if (finding.kind !== 'fault') return { ...finding, verbatim };
    const { fault } = finding;
    if (isReportedFault(finding)) return { kind: 'fault', fault: { ...fault, verbatim } };
    // As a fault it would be retried and could open the circuit, though the client may read it well enough.
    return { kind: 'bad_output', detail: fault.summary, output: undefined, verbatim: { ...verbatim, fault } };
  }

  orStatus(result: UntimedOutcome): UntimedOutcome {
    return this.finished ?? this.reader.orStatus(result);
  }

  takeFrames(): string {
    if (!this.live) return '';
    const text = this.decoder.write(Buffer.concat(this.unsent));
    this.unsent = [];
    this.unsentBytes = 0;
    return this.withoutKey(text);
  }

  /** A provider's error may quote the gateway's key. */
  private withoutKey(text: string): string {
    return this.finding && this.finding.kind !== 'reply' ? redact(text, this.call.model.provider) : text;
  }

  private verbatim(): Verbatim {
    const given = PASSED_ON.map((name) => [name, header(this.headers, name)] as const);
    const headers = Object.fromEntries(given.filter(([, value]) => PLAIN_VALUE.test(value)));
    const bytes = Buffer.concat(this.live ? [] : this.unsent);
    // Latin-1 turns any bytes into text and back unchanged.
    const body =
      this.finding?.kind === 'reply' ? bytes : Buffer.from(this.withoutKey(bytes.toString('latin1')), 'latin1');
    return { status: this.status, headers, body };
  }
}
