import { countsFor } from '../json/counts.ts';
import { type Member, parseSpan, type Span, scanJson } from '../json/scan.ts';
import { targetIn } from './params.ts';
import { foldKey } from './request-fields.ts';
import { splice } from './splice.ts';
import type { Body, Forwarded, InvalidRequest, ModelRequest, Protocol, Target } from './types.ts';

const OPEN_OBJECT = 0x7b;
const OPEN_ARRAY = 0x5b;
/** A longer field is decoded only once while memory allows. */
const REUSED_BYTES = 65_536;

/** A body whose top-level members have been found, and whose `model` and `stream` are valid. */
export interface ScannedBody {
  kind: 'scanned';
  bytes: Buffer;
  /** With folded keys. */
  members: Member[];
  /** The members that the gateway acts on, where they are spelled exactly. */
  own: Map<string, Member>;
  model: string | undefined;
  stream: boolean;
}

export function invalid(code: string, param: string, problem: string): InvalidRequest {
  return { kind: 'invalid', code, message: `\`${param}\` ${problem}.`, param };
}

/** Python clients send null for a field that is not set. */
export function ownValue({ bytes, own }: Pick<ScannedBody, 'bytes' | 'own'>, key: string): unknown {
  const member = own.get(key);
  return member && (parseSpan(bytes, member) ?? undefined);
}

/** The member that lists the conversation, or what is wrong with it. */
export function requireList({ bytes, own }: ScannedBody, key: string): Member | InvalidRequest {
  const list = own.get(key);
  if (!list) return invalid('missing_required_parameter', key, 'is required');
  if (bytes[list.start] !== OPEN_ARRAY) return invalid('invalid_type', key, 'must be an array');
  return list.first ? list : invalid('empty_array', key, 'must hold at least one message');
}

function readMembers(bytes: Buffer, members: Member[], actedOn: ReadonlySet<string>): ScannedBody | InvalidRequest {
  const own = new Map<string, Member>();
  const seen = new Set<string>();
  for (const member of members) {
    const written = member.key;
    const key = foldKey(written);
    member.key = key;
    if (!actedOn.has(key)) continue;
    // Every `model` is replaced on the way out, so a second one is harmless. The first names the route.
    if (seen.has(key) && key !== 'model') return invalid('duplicate_key', key, 'is given more than once');
    seen.add(key);
    if (written === key && !own.has(key)) own.set(key, member);
  }
  const model = ownValue({ bytes, own }, 'model');
  const stream = ownValue({ bytes, own }, 'stream') ?? false;
  if (model !== undefined && typeof model !== 'string') return invalid('invalid_type', 'model', 'must be a string');
  if (typeof stream !== 'boolean') return invalid('invalid_type', 'stream', 'must be true or false');
  return { kind: 'scanned', bytes, members, own, model, stream };
}

/** A field in `actedOn` may be given only once, so that the gateway and the provider cannot read different ones. */
export function scanBody(bytes: Buffer, maxDepth: number, actedOn: ReadonlySet<string>): ScannedBody | InvalidRequest {
  // A body sent from a file that was saved on Windows may start with a byte order mark.
  const skipped = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 3 : 0;
  const json = skipped ? bytes.subarray(skipped) : bytes;
  const scan = scanJson(json, { maxDepth, counts: Number.isFinite(maxDepth) ? countsFor(json.length) : undefined });
  if (scan.kind === 'too_many') {
    return { kind: 'invalid', code: 'request_too_large', message: `The body has more than ${scan.limit}.` };
  }
  if (scan.kind === 'too_deep') {
    return { kind: 'invalid', code: 'too_deep', message: `The body is nested more than ${maxDepth} levels deep.` };
  }
  if (scan.kind === 'invalid') {
    const problem = scan.at < json.length ? 'unexpected character' : 'it ends early';
    const message = `The body is not valid JSON: ${problem} at byte ${scan.at + skipped}.`;
    return { kind: 'invalid', code: 'invalid_json', message };
  }
  if (json[scan.root.start] !== OPEN_OBJECT) {
    return { kind: 'invalid', code: 'invalid_type', message: 'The body must be a JSON object.' };
  }
  return readMembers(json, scan.members, actedOn);
}

/** What the requests of every API have in common. */
export abstract class ScannedRequest implements ModelRequest {
  readonly bytes: Buffer;
  readonly model: string | undefined;
  readonly stream: boolean;
  abstract readonly n: number;
  forwarded: Forwarded | undefined = undefined;
  readonly members: Member[];
  private decoded: Map<Span, WeakRef<{ value: unknown }>> | undefined = undefined;
  private firstText: string | undefined = undefined;
  private allText: string | undefined = undefined;

  constructor(
    readonly protocol: Protocol,
    { bytes, members, model, stream }: ScannedBody,
  ) {
    this.bytes = bytes;
    this.members = members;
    this.model = model;
    this.stream = stream;
  }

  protected abstract decodeFirstMessage(): string;
  protected abstract decodeText(): string;

  protected decode(span: Span): unknown {
    if (span.end - span.start < REUSED_BYTES) return parseSpan(this.bytes, span);
    this.decoded ??= new Map();
    const box = this.decoded.get(span)?.deref() ?? { value: parseSpan(this.bytes, span) };
    this.decoded.set(span, new WeakRef(box));
    return box.value;
  }

  protected member(key: string): Member | undefined {
    return this.members.findLast((each) => each.key === key);
  }

  field(key: string, maxBytes = Number.POSITIVE_INFINITY): unknown {
    const member = this.member(key);
    return member && member.end - member.start <= maxBytes ? this.decode(member) : undefined;
  }

  items(key: string): Buffer[] {
    const member = this.member(key);
    if (!member) return [];
    return (member.first ? member.ends : [member]).map(({ start, end }) => this.bytes.subarray(start, end));
  }

  firstItem(key: string): unknown {
    const first = this.member(key)?.first;
    return first && this.decode(first);
  }

  offersTools(): boolean {
    return this.member('tools')?.first !== undefined;
  }

  firstMessage(): string {
    this.firstText ??= this.decodeFirstMessage();
    return this.firstText;
  }

  text(): string {
    this.allText ??= this.decodeText();
    return this.allText;
  }

  longerThan(chars: number): boolean {
    return this.bytes.length > chars && this.text().length > chars;
  }

  bodyFor(target: Target): Buffer[] {
    return splice(this.bytes, this.members, targetIn(this.protocol.name, target), this.stream);
  }
}

export function parseBody(protocol: Protocol, body: Body): ReturnType<Protocol['parse']> {
  return protocol.parse(Buffer.from(JSON.stringify(body)), Number.POSITIVE_INFINITY);
}

/** A request that the gateway itself makes. Throws if the body is not valid in that API. */
export function requestOf(protocol: Protocol, body: Body): ModelRequest {
  const parsed = parseBody(protocol, body);
  if (parsed.kind === 'invalid') throw new TypeError(`Not a ${protocol.name} request: ${parsed.message}`);
  return parsed.request;
}
