import { DefaultErrorFunction, SetErrorFunction } from '@sinclair/typebox/errors';
import type { FastifyError, FastifyReply } from 'fastify';
import { logError } from '../app/log-error.ts';
import { CanaryStopped } from '../canary/canary.ts';
import { openAiError } from '../protocol/openai-error.ts';
import type { Problem } from '../protocol/types.ts';
import { LeaseLost } from '../store/lease.ts';
import { StoreUnavailable } from '../store/store.ts';
import type { Log } from '../telemetry/log.ts';

export class ApiError extends Error {
  readonly problem: Problem;

  constructor(status: number, code: string, message: string, more: Omit<Problem, 'status' | 'code' | 'message'> = {}) {
    super(message);
    this.problem = { status, code, message, ...more };
  }
}

// A schema may say in `x-expected` what it wants, where TypeBox would only say "union value" or quote a pattern.
SetErrorFunction((error) => {
  const expected: unknown = error.schema['x-expected'];
  return expected && error.value !== undefined ? `Expected ${expected}` : DefaultErrorFunction(error);
});

/** Some SDKs ignore a Retry-After of a minute or more. */
const LONGEST_RETRY_AFTER_S = 59;
const STORE_RETRY_MS = 2000;

/** Whatever was thrown, as the client should hear of it. */
export function problemOf(log: Log, error: unknown): Problem {
  if (error instanceof ApiError) return error.problem;
  if (error instanceof StoreUnavailable) return { status: 503, code: 'store_unavailable', message: error.message };
  if (error instanceof CanaryStopped || error instanceof LeaseLost)
    return { status: 503, code: 'canary_interrupted', message: error.message };
  const { statusCode = 500, message, validation, validationContext } = error as FastifyError;
  const [mistake] = validation ?? [];
  if (mistake) {
    const param = mistake.instancePath.slice(1).replaceAll('/', '.') || undefined;
    return {
      status: 400,
      code: 'invalid_request',
      param,
      message: `Invalid ${validationContext}${param ? ` at ${param}` : ''}: ${mistake.message}.`,
    };
  }
  // This also keeps a web page out: a browser sends JSON to another site only with that site's consent.
  if (statusCode === 415)
    return {
      status: 415,
      code: 'unsupported_media_type',
      message: 'Send the header "Content-Type: application/json".',
    };
  if (statusCode < 500)
    return { status: statusCode, code: statusCode === 413 ? 'request_too_large' : 'invalid_request', message };
  logError(log, 'request', error);
  return { status: 500, code: 'internal_error', message: 'canarygate failed unexpectedly. Its log says where.' };
}

/** The one place where an error is sent. */
export function sendProblem(reply: FastifyReply, problem: Problem, render = openAiError): void {
  const retryAfterMs = problem.retryAfterMs ?? (problem.code === 'store_unavailable' ? STORE_RETRY_MS : undefined);
  if (retryAfterMs !== undefined)
    reply.header('retry-after', Math.min(Math.ceil(retryAfterMs / 1000), LONGEST_RETRY_AFTER_S));
  if (problem.final) reply.header('x-should-retry', 'false');
  if (problem.status === 401) reply.header('www-authenticate', 'Bearer');
  reply.code(problem.status).header('x-request-id', reply.request.id).type('application/json').send(render(problem));
}
