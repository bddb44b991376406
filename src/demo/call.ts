import type { IncomingHttpHeaders } from 'node:http';
import type { ApiName, Choice } from '../contract/types.ts';

/** One request, as a simulated model sees it. */
export interface Call {
  api: ApiName;
  model: string;
  body: Record<string, unknown>;
  headers: IncomingHttpHeaders;
  /** Told from the prompt alone, since the gateway does not mark its canary's calls. */
  kind: 'fixture' | 'probe' | 'live';
  /** The text of the last user message. */
  prompt: string;
  /** Aborted when the caller hangs up or the provider closes. */
  readonly signal: AbortSignal;
}

/** A reply with status 200. */
export type Reply = (
  | /** A list gives each choice its own text; otherwise all `n` choices are alike. */
  { kind: 'text'; text: string | string[] }
  /** `text` is what the model says before the call. */
  | { kind: 'tool_call'; name: string; arguments: string; text?: string }
  | { kind: 'refusal'; text: string }
) & {
  /** In chat's words, whatever the API. */
  finish?: Choice['finish'];
  fingerprint?: string;
  /** The model that the reply names, when that is not the one asked for. */
  model?: string;
  promptTokens?: number;
  /** The connection drops half-way through the body. */
  cut?: boolean;
};

export interface HttpError {
  kind: 'error';
  status: number;
  message?: string;
  code?: string;
  param?: string;
  headers?: Record<string, string>;
}

export type Answer =
  /** Short for a `text` reply. */
  | string
  | Reply
  | HttpError
  /** Sent as it stands, for a provider's own dialect. */
  | { kind: 'raw'; status: number; body: string; headers?: Record<string, string> }
  /** The connection drops before any answer. */
  | { kind: 'reset' };

export type Behaviour = (call: Call) => Answer | Promise<Answer>;
