import { stringEnd } from './string-end.ts';

/** Where a value lies in the bytes; `end` is exclusive. */
export interface Span {
  start: number;
  end: number;
}

/** A member of the root object. `from` is where its key's opening quote is. */
export interface Member extends Span {
  key: string;
  from: number;
  /** For an array, its first element, if it has one. */
  first: Span | undefined;
  /** For an array, its elements. Of a long one, only the first few and at least the last 256. */
  ends: Span[];
}

export type Scan =
  /** `members` is empty unless the root is an object. `duplicate` is the first key, at any depth, that an object has twice. */
  | { kind: 'valid'; root: Span; members: Member[]; duplicate: string | undefined }
  | { kind: 'invalid'; at: number }
  | { kind: 'too_deep' }
  /** `limit` says which of `counts` was passed, as in "10 values". */
  | { kind: 'too_many'; limit: string };

export interface ScanOptions {
  maxDepth: number;
  /** The most values in all, keys in the root object, and keys in any other. */
  counts?: { values: number; rootKeys: number; keys: number } | undefined;
  findDuplicates?: boolean;
}

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;

/** How many elements of a member's array are kept from its start, and from its end. */
const HEAD = 4;
const TAIL = 256;

const [MINUS, PLUS, POINT, ZERO, NINE, LOWER_E, UPPER_E] = [0x2d, 0x2b, 0x2e, 0x30, 0x39, 0x65, 0x45];
/** By their first byte. */
const WORDS = new Map(['true', 'false', 'null'].map((word) => [word.charCodeAt(0), word]));

const isDigit = (byte: number | undefined): boolean => byte !== undefined && byte >= ZERO && byte <= NINE;

class Stop {
  constructor(readonly scan: Scan) {}
}

class Scanner {
  at = 0;
  readonly members: Member[] = [];
  duplicate: string | undefined = undefined;
  private ends: Span[] = [];
  private valuesLeft: number;
  private readonly view: DataView;

  constructor(
    private readonly bytes: Buffer,
    private readonly options: ScanOptions,
  ) {
    this.valuesLeft = options.counts?.values ?? bytes.length + 1;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Skips white space, and gives the byte after it. */
  peek(): number | undefined {
    let byte = this.bytes[this.at];
    while (byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09) byte = this.bytes[++this.at];
    return byte;
  }

  value(depth: number): void {
    if (--this.valuesLeft < 0) this.tooMany(`${this.options.counts?.values} values`);
    const byte = this.peek();
    if (byte === QUOTE) this.string();
    else if (byte !== OPEN_OBJECT && byte !== OPEN_ARRAY) this.scalar();
    else if (depth >= this.options.maxDepth) throw new Stop({ kind: 'too_deep' });
    else if (byte === OPEN_OBJECT) this.object(depth + 1);
    else this.array(depth + 1);
  }

  private object(depth: number): void {
    this.at++;
    if (this.take(CLOSE_OBJECT)) return;
    const seen = this.options.findDuplicates ? new Set<string>() : undefined;
    const most = depth === 1 ? this.options.counts?.rootKeys : this.options.counts?.keys;
    let count = 0;
    do {
      if (count++ === most) this.tooMany(`${most} keys in ${depth === 1 ? 'its top level' : 'one object'}`);
      if (this.peek() !== QUOTE) this.fail();
      const from = this.at;
      this.string();
      const key = seen || depth === 1 ? this.key(from) : '';
      if (seen?.has(key)) this.duplicate ??= key;
      seen?.add(key);
      if (!this.take(COLON)) this.fail();
      if (depth === 1) this.member(key, from);
      else this.value(depth);
    } while (this.take(COMMA));
    if (!this.take(CLOSE_OBJECT)) this.fail();
  }

  private member(key: string, from: number): void {
    this.peek();
    const start = this.at;
    this.ends = [];
    this.value(1);
    this.members.push({ key, from, start, end: this.at, first: this.ends[0], ends: this.ends });
  }

  private array(depth: number): void {
    this.at++;
    if (this.take(CLOSE_ARRAY)) return;
    do {
      const start = this.at;
      this.value(depth);
      if (depth === 2 && this.ends.push({ start, end: this.at }) > HEAD + 2 * TAIL) this.ends.splice(HEAD, TAIL);
    } while (this.take(COMMA));
    if (!this.take(CLOSE_ARRAY)) this.fail();
  }

  private string(): void {
    this.at = stringEnd(this.view, this.at + 1, this.bytes.length);
    if (this.bytes[this.at] !== QUOTE) this.fail();
    this.at++;
  }

  private key(from: number): string {
    const written = this.bytes.toString('utf8', from + 1, this.at - 1);
    return written.includes('\\') ? (JSON.parse(`"${written}"`) as string) : written;
  }

  /** Byte by byte: a regular expression takes ten times as long over a list of numbers. */
  private scalar(): void {
    const { bytes } = this;
    const start = bytes[this.at] === MINUS ? this.at + 1 : this.at;
    if (!isDigit(bytes[start])) {
      this.word();
      return;
    }
    let end = bytes[start] === ZERO ? start + 1 : this.digitsEnd(start);
    if (bytes[end] === POINT && isDigit(bytes[end + 1])) end = this.digitsEnd(end + 1);
    if (bytes[end] === LOWER_E || bytes[end] === UPPER_E) {
      const exponent = bytes[end + 1] === PLUS || bytes[end + 1] === MINUS ? end + 2 : end + 1;
      if (isDigit(bytes[exponent])) end = this.digitsEnd(exponent);
    }
    this.at = end;
  }

  private digitsEnd(from: number): number {
    let end = from;
    while (isDigit(this.bytes[end])) end++;
    return end;
  }

  private word(): void {
    const word = WORDS.get(this.bytes[this.at] ?? 0) ?? this.fail();
    for (let index = 1; index < word.length; index++)
      if (this.bytes[this.at + index] !== word.charCodeAt(index)) this.fail();
    this.at += word.length;
  }

  private take(byte: number): boolean {
    if (this.peek() !== byte) return false;
    this.at++;
    return true;
  }

  private tooMany(limit: string): never {
    throw new Stop({ kind: 'too_many', limit });
  }

  private fail(): never {
    throw new Stop({ kind: 'invalid', at: this.at });
  }
}

/** Accepts just what `JSON.parse` accepts, up to a depth, and says where the root's members lie without building any value. */
export function scanJson(bytes: Buffer, options: ScanOptions): Scan {
  const scanner = new Scanner(bytes, options);
  try {
    scanner.peek();
    const start = scanner.at;
    scanner.value(0);
    const root = { start, end: scanner.at };
    if (scanner.peek() !== undefined) return { kind: 'invalid', at: scanner.at };
    return { kind: 'valid', root, members: scanner.members, duplicate: scanner.duplicate };
  } catch (error) {
    if (error instanceof Stop) return error.scan;
    throw error;
  }
}

/** The value in a span that `scanJson` found. */
export function parseSpan(bytes: Buffer, { start, end }: Span): unknown {
  return JSON.parse(bytes.toString('utf8', start, end));
}
