import { Type } from '@sinclair/typebox';
import { bearerHeaders } from '../bearer.ts';
import { ErrorBody, openAiError } from '../openai-error.ts';
import { SSE_COMMENT } from '../sse.ts';
import type { ModelRequest, Protocol } from '../types.ts';
import { CompletionAccumulator } from './accumulator.ts';
import { pieceOf } from './piece.ts';
import { renderCompletion, renderFrames, STREAM_END } from './render.ts';
import { append, build, type ChatRequest, parseChat, replayable } from './request.ts';

const request = Type.Object(
  {
    model: Type.Optional(Type.String({ description: "A route's name or alias. It never picks a model." })),
    messages: Type.Array(Type.Object({ role: Type.String() }), { minItems: 1 }),
    stream: Type.Optional(Type.Boolean()),
    n: Type.Optional(Type.Integer({ minimum: 1 })),
  },
  { description: "OpenAI's chat request. Other fields go upstream as they are." },
);
const reply = Type.Object(
  { choices: Type.Array(Type.Unknown()) },
  { description: "OpenAI's chat completion, or its event stream" },
);
const SETTINGS = `frequency_penalty max_completion_tokens max_tokens min_p presence_penalty reasoning reasoning_effort
  repetition_penalty response_format seed stop temperature thinking top_k top_p verbosity`;

/** OpenAI's chat completions. */
export const chat: Protocol = {
  name: 'chat',
  path: '/chat/completions',
  schemas: { request, reply, error: ErrorBody },
  settings: new Set(SETTINGS.split(/\s+/)),
  tokenLimits: ['max_tokens', 'max_completion_tokens'],
  jsonMode: { response_format: { type: 'json_object' } },
  headers: bearerHeaders,
  idPrefix: 'chatcmpl-',
  parse: (bytes, maxDepth) => parseChat(chat, bytes, maxDepth),
  build,
  replayable,
  append,
  accumulate: (options) => new CompletionAccumulator(options),
  pieceOf,
  render: (completion, asked) => renderCompletion(completion, (asked as ChatRequest | undefined)?.usesFunctions),
  renderEvents(completion, asked: ModelRequest) {
    const { includeUsage, usesFunctions } = asked as ChatRequest;
    return renderFrames(completion, includeUsage, usesFunctions);
  },
  streamEnd: STREAM_END,
  keepAlive: () => SSE_COMMENT,
  renderError: openAiError,
  renderErrorEvent: (problem) => `data: ${openAiError(problem)}\n\n`,
};
