import type { Limits, Model, Timeouts } from '../config/types.ts';
import type { Contract } from '../contract/types.ts';
import type { SideEndpoint } from '../protocol/side-endpoints.ts';
import type { Completion, ModelRequest } from '../protocol/types.ts';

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

/** A provider's whole response, as it came. */
export interface Verbatim {
  status: number;
  headers: Record<string, string>;
  /** Empty for a stream that was relayed. */
  body: Buffer;
  /** What a route that enforces would have taken this success for. */
  fault?: Fault;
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
  verbatim?: Verbatim;
  /** The provider has nothing at this path, which says nothing of its other APIs. */
  pathOnly?: boolean;
}

/** `outputBytes` is how much the model had written, for a call that reports no usage. */
export type Outcome = {
  verbatim?: Verbatim;
  latencyMs: number;
  outputBytes?: number | undefined;
  providerRequestId?: string | undefined;
} & (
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

/** An outcome in which the model, or its provider's filter, had its say. */
export type Answered = Exclude<Outcome, { kind: 'fault' | 'cancelled' }>;

export interface Call {
  model: Model;
  request: ModelRequest;
  /** What is left of the request's time. It also bounds a stream whose tokens flow, which `timeouts.attempt` does not. */
  timeoutMs?: number;
  signal?: AbortSignal | undefined;
  traceparent?: string | undefined;
  /** Asks the provider for the usage though the client did not. */
  needsUsage?: boolean;
  /** The outcome carries the response's own bytes, and `relay` gets them unchanged. They are still read as if not relayed. */
  verbatim?: boolean;
  /** Where the request goes, if not to its API's own endpoint. */
  side?: SideEndpoint | undefined;
  /**
   * True on a route with no contract, and implied by `relay`. A part of a message that has no normalised form (audio,
   * a custom tool's call) then passes in `raw` or the relayed frames. Otherwise it makes the outcome `bad_output`.
   */
  unjudged?: boolean;
  /** The contract's format, which tells a reply that was cut short from one that never was an answer. */
  format?: Contract['format'] | undefined;
  /**
   * For a live stream: gets the provider's events as SSE text as they come, never its comments, errors or `streamEnd`.
   * It is first called once the stream has shown a token or its end. The provider is paused until the promise settles, and the
   * outcome comes after the last one has. The outcome's completion then has the usage but no text.
   */
  relay?: ((frames: string, providerRequestId?: string) => Promise<void>) | undefined;
}

/** One call to one model, and one classified outcome. It never rejects and never retries. */
export type CallModel = (call: Call) => Promise<Outcome>;

export interface CallSettings {
  timeouts: Pick<Timeouts, 'attempt' | 'firstToken' | 'stall'>;
  limits: Pick<Limits, 'replyBytes' | 'bytesInFlight'>;
}
