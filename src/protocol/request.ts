import type { Model } from '../config/types.ts';
import { isObject } from '../json/object.ts';
import { type Member, parseSpan, type Span, scanJson } from '../json/scan.ts';
import type { ModelRequest } from '../upstream/types.ts';
import { messageText } from './content.ts';
import { foldKey, OWN_FIELDS } from './request-fields.ts';
import { splice } from './splice.ts';

type Invalid = { kind: 'invalid'; code: string; message: string; param?: string };
type Reading = { kind: 'request'; request: ModelRequest } | Invalid;

/** The members that the gateway acts on. It and the provider must not read different ones. */
const ACTED_ON = new Set([...OWN_FIELDS, 'stream_options']);
/** OpenAI's own limit. */
const MAX_CHOICES = 128;
const OPEN_OBJECT = 0x7b;
const OPEN_ARRAY = 0x5b;

type Fields = Pick<ModelRequest, 'model' | 'stream' | 'includeUsage' | 'n'>;

class ScannedRequest implements ModelRequest {
  readonly bytes: Buffer;
  readonly model: string | undefined;
  readonly stream: boolean;
  readonly includeUsage: boolean;
  readonly n: number;
  private readonly members: Member[];
  private readonly messages: Member;
  private decoded: Map<string, unknown> | undefined = undefined;
  private firstText: string | undefined = undefined;
  private allText: string | undefined = undefined;

  constructor(bytes: Buffer, members: Member[], messages: Member, fields: Fields) {
    this.bytes = bytes;
    this.members = members;
    this.messages = messages;
    this.model = fields.model;
    this.stream = fields.stream;
    this.includeUsage = fields.includeUsage;
    this.n = fields.n;
  }

  get usesFunctions(): boolean {
    return (
      this.members.some(({ key }) => key === 'functions') &&
      Array.isArray(this.field('functions')) &&
      !this.field('tools')
    );
  }

  field(key: string): unknown {
    this.decoded ??= new Map();
    if (!this.decoded.has(key)) {
      const member = this.members.findLast((each) => each.key === key);
      this.decoded.set(key, member && parseSpan(this.bytes, member));
    }
    return this.decoded.get(key);
  }

  firstMessage(): string {
    this.firstText ??= messageText(parseSpan(this.bytes, this.messages.first as Span));
    return this.firstText;
  }

  text(): string {
    this.allText ??= (parseSpan(this.bytes, this.messages) as unknown[]).map(messageText).join('\n');
    return this.allText;
  }

  longerThan(chars: number): boolean {
    return this.messages.end - this.messages.start > chars && this.text().length > chars;
  }

  bodyFor(model: Pick<Model, 'id' | 'params'>): Buffer[] {
    return splice(this.bytes, this.members, model, this.stream);
  }
}

function invalid(code: string, param: string, problem: string): Invalid {
  return { kind: 'invalid', code, message: `\`${param}\` ${problem}.`, param };
}

function readMembers(bytes: Buffer, members: Member[]): Reading {
  const found = new Map<string, Member>();
  const seen = new Set<string>();
  for (const member of members) {
    const written = member.key;
    const key = foldKey(written);
    member.key = key;
    if (!ACTED_ON.has(key)) continue;
    // Every `model` is replaced on the way out, so a second one is harmless. The first names the route.
    if (seen.has(key) && key !== 'model') return invalid('duplicate_key', key, 'is given more than once');
    seen.add(key);
    if (written === key && !found.has(key)) found.set(key, member);
  }

  const messages = found.get('messages');
  if (!messages) return invalid('missing_required_parameter', 'messages', 'is required');
  if (bytes[messages.start] !== OPEN_ARRAY) return invalid('invalid_type', 'messages', 'must be an array');
  if (!messages.first) return invalid('empty_array', 'messages', 'must hold at least one message');

  // Python clients send null for a field that is not set.
  const value = (key: string): unknown => {
    const member = found.get(key);
    return member && (parseSpan(bytes, member) ?? undefined);
  };
  const model = value('model');
  const stream = value('stream') ?? false;
  const n = value('n') ?? 1;
  const options = value('stream_options');
  if (model !== undefined && typeof model !== 'string') return invalid('invalid_type', 'model', 'must be a string');
  if (typeof stream !== 'boolean') return invalid('invalid_type', 'stream', 'must be true or false');
  if (typeof n !== 'number' || !Number.isInteger(n)) return invalid('invalid_type', 'n', 'must be a whole number');
  if (n < 1 || n > MAX_CHOICES) return invalid('invalid_value', 'n', `must be from 1 to ${MAX_CHOICES}`);

  const includeUsage = isObject(options) && options.include_usage === true;
  return { kind: 'request', request: new ScannedRequest(bytes, members, messages, { model, stream, includeUsage, n }) };
}

/** Checks a client's request body, and finds what the gateway needs in it without decoding the messages. */
export function readRequest(bytes: Buffer, maxDepth: number): Reading {
  // A body sent from a file that was saved on Windows may start with a byte order mark.
  const skipped = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 3 : 0;
  const json = skipped ? bytes.subarray(skipped) : bytes;
  const scan = scanJson(json, { maxDepth });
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
  return readMembers(json, scan.members);
}

/** A request that the gateway itself makes. Throws if the body is no chat request. */
export function requestOf(body: Record<string, unknown>): ModelRequest {
  const reading = readRequest(Buffer.from(JSON.stringify(body)), Number.POSITIVE_INFINITY);
  if (reading.kind === 'invalid') throw new TypeError(`Not a chat request: ${reading.message}`);
  return reading.request;
}
