import { parseJson } from '../json/object.ts';
import { stringEnd } from '../json/string-end.ts';
import type { Protocol } from '../protocol/types.ts';

/** The bytes that a run of events share, and the kind of value that follows them. */
interface Segment {
  bytes: Buffer;
  /** The same, eight at a time. */
  words: Float64Array;
  next: 'piece' | 'string' | 'number' | 'end';
}

const EVENT_END = Buffer.from('\n\n');
const EVENT = /^(?:event: ?[\w.]+\n)?data: ?(\{[^\r\n]*\})\n\n$/;
/** A piece of text, padding against side channels, or a counter. */
const VARYING =
  /("(?:content|reasoning(?:_content)?|arguments|delta|text|thinking|partial_json)": ?")(?:[^"\\]|\\.)*|("(?:obfuscation|p)": ?")[^"\\]*|("(?:sequence_number|created)": ?)\d+/g;
const PROBE = 'the piece';
/** A shorter read holds too few events to gain from this, and a longer event is no delta. */
const SHORT_BYTES = 1024;
/** After this many events that began no run, the stream is taken to have none. */
const MAX_MISSES = 64;
const QUOTE = 0x22;

let scratch = Buffer.alloc(0);

const isDigit = (byte: number | undefined): boolean => byte !== undefined && byte >= 0x30 && byte <= 0x39;

function segmentOf(text: string, next: Segment['next']): Segment {
  const bytes = Buffer.from(text, 'latin1');
  const words = new Float64Array(bytes.length >> 3);
  for (let index = 0; index < words.length; index++) words[index] = bytes.readDoubleLE(index << 3);
  return { bytes, words, next };
}

/** Text without NUL bytes holds no zero of either sign, so equal doubles mean equal bytes. */
function startsWith(view: DataView, length: number, at: number, { bytes, words }: Segment): boolean {
  if (at + bytes.length > length) return false;
  for (let index = 0; index < words.length; index++)
    if (view.getFloat64(at + (index << 3), true) !== words[index]) return false;
  for (let index = words.length << 3; index < bytes.length; index++)
    if (view.getUint8(at + index) !== bytes[index]) return false;
  return true;
}

/**
 * Makes one event of each run of events that differ only in their piece of text. Decoding and parsing them one by one is
 * over half of the cost of an agent's turn. Whatever it does not recognise passes unchanged.
 */
export class DeltaJoiner {
  private template: Segment[] = [];
  private misses = 0;
  /** Where the piece is, in the event that last matched. */
  private pieceStart = 0;
  private pieceEnd = 0;

  constructor(private readonly protocol: Pick<Protocol, 'pieceOf'>) {}

  /** The result may be a shared buffer, so it must be read at once. */
  join(chunk: Buffer): Buffer {
    if (chunk.length < SHORT_BYTES) return chunk;
    if (scratch.length < chunk.length) scratch = Buffer.allocUnsafe(chunk.length);
    const out = scratch;
    const view = new DataView(chunk.buffer, chunk.byteOffset, chunk.length);
    const nextEvent = (from: number): number => (chunk.indexOf(EVENT_END, from) + 1 || Number.NaN) + 1;
    let written = 0;
    let copied = 0;
    // The first event may have begun in the last read.
    for (let at = nextEvent(0); at < chunk.length && this.misses < MAX_MISSES; ) {
      let end = this.match(chunk, view, at);
      if (end < 0 && this.learn(chunk, at, nextEvent(at))) end = this.match(chunk, view, at);
      if (end < 0) {
        at = nextEvent(at);
        continue;
      }
      const tail = chunk.subarray(this.pieceEnd, end);
      written += chunk.copy(out, written, copied, this.pieceEnd);
      for (at = end, end = this.match(chunk, view, at); end >= 0; at = end, end = this.match(chunk, view, at)) {
        for (let from = this.pieceStart; from < this.pieceEnd; from++) out[written++] = chunk[from] as number;
        this.misses = 0;
      }
      written += tail.copy(out, written);
      copied = at;
    }
    return copied === 0 ? chunk : out.subarray(0, written + chunk.copy(out, written, copied));
  }

  /** The end of the event that starts at `from` if it fits the template, or else -1. */
  private match(chunk: Buffer, view: DataView, from: number): number {
    let at = from;
    for (const segment of this.template) {
      const { bytes, next } = segment;
      if (!startsWith(view, chunk.length, at, segment)) return -1;
      at += bytes.length;
      if (next === 'end') return at;
      const start = at;
      if (next === 'number') {
        if (!isDigit(chunk[at])) return -1;
        if (chunk[at++] !== 0x30) while (isDigit(chunk[at])) at++;
        continue;
      }
      at = stringEnd(view, at, chunk.length);
      if (chunk[at] !== QUOTE) return -1;
      if (next === 'string') continue;
      this.pieceStart = start;
      this.pieceEnd = at;
    }
    return -1;
  }

  /** Takes an event as the template, if the protocol finds that it does nothing but add the one piece. */
  private learn(chunk: Buffer, start: number, end: number): boolean {
    this.misses++;
    if (!(end - start < SHORT_BYTES)) return false;
    const event = chunk.toString('latin1', start, end);
    const segments: [string, Segment['next']][] = [];
    let probe = '';
    let from = 0;
    for (const { 0: whole, 1: piece, 2: padding, 3: counter, index } of event.matchAll(VARYING)) {
      // Some servers send an empty `content` beside each piece of reasoning.
      if (whole === piece) continue;
      const before = event.slice(from, index) + (piece ?? padding ?? counter);
      segments.push([before, piece ? 'piece' : padding ? 'string' : 'number']);
      probe += before + (piece ? PROBE : padding ? '' : '0');
      from = index + whole.length;
    }
    if (segments.filter(([, next]) => next === 'piece').length !== 1) return false;
    const data = EVENT.exec(probe + event.slice(from))?.[1];
    if (!data || this.protocol.pieceOf(parseJson(data)) !== PROBE) return false;
    segments.push([event.slice(from), 'end']);
    this.template = segments.map(([text, next]) => segmentOf(text, next));
    return true;
  }
}
