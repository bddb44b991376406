import { sseEvent } from '../sse.ts';
import type { Body, Problem } from '../types.ts';
import { blockEvents, startEvent } from './render.ts';

const TYPES: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  503: 'overloaded_error',
  504: 'timeout_error',
};

/**
 * Claude Code answers a 400 with up to eleven altered requests, unless the error has this code. That is of use when the
 * providers rejected a feature. After any other hold it would be retrying until a reply passes.
 */
const DO_NOT_ADAPT = { error_code: 'policy_blocked' };

/** Claude Code sends a request again after an error event, unless a block has ended before it. */
const EMPTY_REPLY =
  startEvent({ id: 'msg_error', type: 'message', role: 'assistant', model: 'canarygate' }) +
  blockEvents({ start: { type: 'text', text: '' }, deltas: [] }, 0);

const isHold = ({ final, details }: Problem): boolean => {
  const { queue_id, reason } = (details ?? {}) as Body;
  return final === true && queue_id !== undefined && reason !== 'rejected';
};

/** An error in Anthropic's shape, with the gateway's `code` and details beside its fields. */
export function renderError(problem: Problem): string {
  const { status, code, message, param, details } = problem;
  const type = TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'api_error');
  const error = { type, message, code, param, ...details, ...(isHold(problem) && { details: DO_NOT_ADAPT }) };
  return JSON.stringify({ type: 'error', error });
}

/** An event has no status and no `x-should-retry`, so a final error takes the type that no client retries. */
export function renderErrorEvent(problem: Problem): string {
  if (!isHold(problem)) return sseEvent('error', renderError(problem.final ? { ...problem, status: 400 } : problem));
  return EMPTY_REPLY + sseEvent('error', renderError({ ...problem, status: 400 }));
}
