import type { TSchema } from '@sinclair/typebox';
import type { ApiName, Choice, Contract, Prompt } from '../contract/types.ts';
import type { Member } from '../json/scan.ts';

export type { ApiName };

/** A request's body, parsed. */
export type Body = Record<string, unknown>;

/** One API's wire format. Nothing outside this folder knows a field of it. */
export interface Protocol {
  readonly name: ApiName;
  /** Under a base URL, the client's and the provider's alike. */
  readonly path: string;
  /** For the OpenAPI page. */
  readonly schemas: { request: TSchema; reply: TSchema; error: TSchema };
  /** The fields of a request that say how to answer, and nothing of what is asked or by whom. */
  readonly settings: ReadonlySet<string>;
  /** The settings that limit a reply's tokens. */
  readonly tokenLimits: readonly string[];
  /** The settings that ask for any JSON object, where the API has such a mode. */
  readonly jsonMode: Body | undefined;
  /** The headers that every call to a provider has, with its key if there is one. */
  headers(apiKey: string | undefined): Record<string, string>;
  /** Starts the id of a reply that the gateway makes itself. */
  readonly idPrefix: string;

  /** Checks a client's body, and finds what the gateway needs in it without decoding the conversation. With an infinite `maxDepth`, no limit applies. */
  parse(bytes: Buffer, maxDepth: number): ParsedRequest;
  build(prompt: Prompt): Body;
  /** A recorded body as the gateway can send it again: with no model, not streamed, and without what `parse` refuses. */
  replayable(body: Body): Body;
  /** Adds text to the end of the system prompt and of the last user message. With no system prompt, the user message gets `system`. */
  append(body: Body, text: { system: string; user: string }): Body;

  accumulate(options: ReadOptions): ReplyAccumulator;
  /** The piece of text in an event that does nothing but add it, so that two such events mean the same as one with both pieces. */
  pieceOf(event: unknown): unknown;

  /** `request` is undefined for a notice to a request that could not be read. */
  render(completion: Completion, request: ModelRequest | undefined): string;
  /** The same as server-sent events, without `streamEnd`. */
  renderEvents(completion: Completion, request: ModelRequest): string;
  /** Follows a stream's last event. */
  readonly streamEnd: string;
  /** What keeps a judged stream's client waiting. It holds none of a reply. */
  keepAlive(request: ModelRequest): string;
  renderError(problem: Problem): string;
  /** For a stream whose headers have gone. */
  renderErrorEvent(problem: Problem): string;
}

/** What a model's requests have in place of the client's. */
export interface Target {
  id: string;
  params: Body;
}

/** What goes upstream of a client's headers and query. */
export interface Forwarded {
  headers: Record<string, string>;
  /** Whether the query has `beta=true`. */
  beta: boolean;
}

/** A request, kept as the bytes that the client sent. Whatever needs the conversation decoded is lazy and done once. */
export interface ModelRequest {
  readonly protocol: Protocol;
  readonly bytes: Buffer;
  /** Where its top-level fields lie in `bytes`, with their keys in lower case. */
  readonly members: readonly Member[];
  readonly model: string | undefined;
  readonly stream: boolean;
  /** How many choices it asks for. */
  readonly n: number;
  /** Whether the provider is to answer at once with an id, by which the reply is fetched later. */
  readonly background?: boolean;
  /** Undefined where there is nothing, as for a request that no client has just sent. */
  forwarded: Forwarded | undefined;
  /** The value of a top-level field, named in lower case. Decodes that field only, and none that is over `maxBytes`. */
  field(key: string, maxBytes?: number): unknown;
  /** The JSON of a list field's first few and last few hundred elements. Any other value is a list of one. */
  items(key: string): Buffer[];
  /** The first item of a top-level list. Decodes that item only. */
  firstItem(key: string): unknown;
  offersTools(): boolean;
  /** The text of the first message. Decodes that message only. */
  firstMessage(): string;
  /** The text of all the messages, joined by newlines. */
  text(): string;
  /** Whether that text has more than this many characters. Decodes nothing when the byte count settles it. */
  longerThan(chars: number): boolean;
  /** The fields that ask for the reply's usage, where it would not come otherwise. */
  usageParams?(): Body | undefined;
  /** The client's bytes but for `model`, the target's `params` and the rerouting fields. */
  bodyFor(target: Target): Buffer[];
}

export type InvalidRequest = { kind: 'invalid'; code: string; message: string; param?: string };
export type ParsedRequest = { kind: 'request'; request: ModelRequest } | InvalidRequest;

/** Token counts under the provider's own names, and no text. `tokensOf` reads them. */
export type Usage = Record<string, unknown>;

/** A provider's reply, whole, whether or not it was streamed. Plain JSON, so that it can be stored. */
export interface Completion {
  id: string;
  created: number;
  model: string;
  fingerprint: string | undefined;
  choices: Choice[];
  usage: Usage | undefined;
  /** The reply's other fields that its client needs, under the provider's names. They hold none of the model's text. */
  wire?: Record<string, unknown>;
  /** Ends a live stream in place of `streamEnd`, once the reply may be released. */
  lastEvent?: string;
  /** The provider streamed its usage though nobody asked, so its client may rely on that. */
  unaskedUsage?: true;
}

export interface ReadOptions {
  request: ModelRequest;
  model: Target;
  /** False when the reply goes to the client in the provider's own words, so a part with no normalised form may pass. */
  judged: boolean;
  /** A stream's events are relayed as they come, so its text need not be kept. */
  relayed: boolean;
  /** The contract's format, which tells a reply that was cut short from one that never was an answer. */
  format: Contract['format'] | undefined;
}

export type ReadResult =
  /** `raw` is the provider's own JSON, for a reply that was not streamed. */
  | { kind: 'reply'; completion: Completion; raw: string | undefined }
  /** Output that no contract can pass. `code` is the violation's. */
  | { kind: 'bad_output'; code: string; detail: string; output: string | undefined }
  /** An error that came with a success status. */
  | { kind: 'error'; body: unknown }
  /** Cut short or garbled, by no fault of the model's. */
  | { kind: 'broken'; summary: string; retryable: boolean };

/** Builds one reply, from a whole body or from a stream's events. */
export interface ReplyAccumulator {
  /** Bytes of output so far. It grows with every token, and with nothing else. */
  readonly size: number;
  /** The model may now work in silence, as in hidden reasoning, so its next token has as long as a first one. */
  readonly thinking?: boolean;
  /** Bytes of the events that structured values are kept from. */
  readonly kept: number;
  /** Whether the stream has said that it is over. */
  readonly done: boolean;
  /** Whether it has said that the reply was cut, filtered or unreadable. An error after that only explains it. */
  readonly spoiled?: boolean;
  readWhole(text: string): ReadResult;
  /** `parsed` is undefined for data that is not JSON. Gives a result if this event ends the reply. */
  addEvent(parsed: unknown, data: string): ReadResult | undefined;
  /** That event as a live stream's client gets it; empty if it gets none. */
  frame(parsed: unknown, data: string): string;
  /** The connection has ended before the stream said that it was over. */
  endStream(): ReadResult;
}

/** An error, as a client is told of it. */
export interface Problem {
  status: number;
  code: string;
  message: string;
  param?: string | undefined;
  retryAfterMs?: number | undefined;
  /** Tells the client's SDK not to ask again by itself. */
  final?: boolean | undefined;
  /** More fields of the error. */
  details?: object;
}
