import type { Limits, Model, Timeouts } from '../config/types.ts';
import type { Choice, Contract } from '../contract/types.ts';

/** A chat request, kept as the bytes that the client sent. Whatever needs the messages decoded is lazy and done once. */
export interface ModelRequest {
  readonly bytes: Buffer;
  readonly model: string | undefined;
  readonly stream: boolean;
  readonly includeUsage: boolean;
  /** How many choices it asks for. */
  readonly n: number;
  /** Whether it offers the older `functions`, and so expects a `function_call` back. */
  readonly usesFunctions: boolean;
  /** The value of a top-level field, named in lower case. Decodes that field only. */
  field(key: string): unknown;
  /** The text of the first message. Decodes that message only. */
  firstMessage(): string;
  /** The text of all the messages, joined by newlines. */
  text(): string;
  /** Whether the messages' text has more than this many characters. Decodes nothing when the byte count settles it. */
  longerThan(chars: number): boolean;
  /** The request as this model should get it: the client's bytes but for `model`, the model's `params` and the rerouting fields. */
  bodyFor(model: Pick<Model, 'id' | 'params'>): Buffer[];
}

export interface Usage {
  prompt_tokens: number;
  completion_tokens: number;
  total_tokens: number;
  [detail: string]: unknown;
}

/** A provider's reply, whole, whether or not it was streamed. Plain JSON, so that it can be stored. */
export interface Completion {
  id: string;
  created: number;
  model: string;
  fingerprint: string | undefined;
  choices: Choice[];
  usage: Usage | undefined;
  /** The provider streamed its usage though nobody asked, so its client may rely on that. */
  unaskedUsage?: true;
}

export type FaultCode =
  /** Refused, reset, or no such host. */
  | 'network'
  /** Past the attempt, first-token or stall limit. */
  | 'timeout'
  | 'rate_limited'
  | 'server_error'
  /** A cut or aborted stream, no choices, a body that cannot be read. */
  | 'bad_response'
  | 'reply_too_large'
  | 'bad_key'
  | 'no_credit'
  /** The base URL or the model id is wrong. */
  | 'bad_endpoint'
  /** The prompt does not fit this model or its rate cap, or the model silently dropped part of it. */
  | 'too_long'
  /** The provider rejects a field of the request. */
  | 'rejected';

/** The `code` and `param` of a provider's error, as it gave them. */
export interface ErrorFields {
  code?: string;
  param?: string;
}

export interface Fault {
  code: FaultCode;
  /** The gateway's own words, safe for logs and `/state`. */
  summary: string;
  /** The provider's words, cut short and without its key. They may quote the prompt, so only that client and admins see them. */
  detail?: string | undefined;
  status?: number | undefined;
  retryAfterMs?: number | undefined;
  /** The request field that a `rejected` fault blames, where the provider says. */
  param?: string | undefined;
  errorFields?: ErrorFields | undefined;
  /** Asking the same model again could help. */
  retryable: boolean;
  /** The request caused it, so it says nothing of the endpoint's health. */
  requestCaused: boolean;
}

export type Outcome = { latencyMs: number } & (
  | /** `raw` is the provider's own JSON for a reply that was not streamed, for routes without a contract. */
  { kind: 'reply'; completion: Completion; raw: string | undefined }
  /**
   * Output that no contract can judge. `output` is that output, where given. With a violation's `code`, `detail` is the
   * gateway's own finding; without, it is the error in which the provider reported the output.
   */
  | { kind: 'bad_output'; detail: string; output: string | undefined; code?: string; errorFields?: ErrorFields }
  /** The provider's filter refused the prompt. */
  | { kind: 'filtered'; detail: string; errorFields?: ErrorFields }
  | { kind: 'fault'; fault: Fault }
  | { kind: 'cancelled' }
);

/** Stops a call. It stands in for an AbortSignal, which costs too much to make for every request. */
export class Cancellation {
  cancelled = false;
  /** Set by whatever is under way, and cleared when that ends. */
  onCancel: (() => void) | undefined = undefined;

  cancel(): void {
    this.cancelled = true;
    this.onCancel?.();
  }
}

export interface Call {
  model: Model;
  request: ModelRequest;
  /** What is left of the request's time. It also bounds a stream whose tokens flow, which `timeouts.attempt` does not. */
  timeoutMs?: number;
  cancellation?: Cancellation | undefined;
  traceparent?: string | undefined;
  /**
   * True on a route with no contract, and implied by `relay`. A part of a message that has no normalised form (audio,
   * a custom tool's call) then passes in `raw` or the relayed frames. Otherwise it makes the outcome `bad_output`.
   */
  unjudged?: boolean;
  /** The contract's format, which tells a reply that was cut short from one that never was an answer. */
  format?: Contract['format'] | undefined;
  /**
   * For a live stream: gets the provider's data frames as SSE text as they come, never its comments, errors or `[DONE]`.
   * It is first called once the stream has shown a token or its end. The provider is paused until the promise settles, and the
   * outcome comes after the last one has. The outcome's completion then has the usage but no text.
   */
  relay?: ((frames: string) => Promise<void>) | undefined;
}

/** One call to one model, and one classified outcome. It never rejects and never retries. */
export type CallModel = (call: Call) => Promise<Outcome>;

export interface CallSettings {
  timeouts: Pick<Timeouts, 'attempt' | 'firstToken' | 'stall'>;
  limits: Pick<Limits, 'replyBytes' | 'bytesInFlight'>;
}
