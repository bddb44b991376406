import { Type } from '@sinclair/typebox';
import { listOf, membersOf } from '../../json/access.ts';
import { bearerHeaders } from '../bearer.ts';
import { ErrorBody, openAiError } from '../openai-error.ts';
import type { Protocol } from '../types.ts';
import { ResponseAccumulator } from './accumulator.ts';
import { errorEvents, eventsOf, keepAlive } from './events.ts';
import { responseOf } from './render.ts';
import { append, build, parseResponses, replayable } from './request.ts';

const request = Type.Object(
  {
    model: Type.Optional(Type.String({ description: "A route's name or alias. It never picks a model." })),
    input: Type.Optional(
      Type.Union([Type.String(), Type.Array(Type.Object({}))], {
        description: 'Required, unless `previous_response_id`, `conversation` or `prompt` is given',
      }),
    ),
    instructions: Type.Optional(Type.String()),
    stream: Type.Optional(Type.Boolean()),
    background: Type.Optional(Type.Boolean({ description: 'Only with `stream`, and where no contract is enforced' })),
  },
  { description: "OpenAI's Responses request. Other fields go upstream as they are." },
);
const reply = Type.Object(
  { id: Type.String(), status: Type.String(), output: Type.Array(Type.Object({ type: Type.String() })) },
  { description: "OpenAI's response, or its event stream" },
);
const SETTINGS =
  'frequency_penalty max_output_tokens min_p presence_penalty reasoning seed temperature text top_k top_p';

/** OpenAI's Responses API. */
export const responses: Protocol = {
  name: 'responses',
  path: '/responses',
  schemas: { request, reply, error: ErrorBody },
  settings: new Set(SETTINGS.split(' ')),
  tokenLimits: ['max_output_tokens'],
  jsonMode: { text: { format: { type: 'json_object' } } },
  headers: bearerHeaders,
  idPrefix: 'resp_',
  parse: (bytes, maxDepth) => parseResponses(responses, bytes, maxDepth),
  build,
  replayable,
  append,
  accumulate: (options) => new ResponseAccumulator(options),
  pieceOf(event) {
    const { type, delta, logprobs } = membersOf(event);
    return String(type).endsWith('.delta') && listOf(logprobs).length === 0 ? delta : undefined;
  },
  render: (completion) => JSON.stringify(responseOf(completion)),
  renderEvents: (completion) => eventsOf(responseOf(completion)),
  streamEnd: '',
  keepAlive,
  renderError: openAiError,
  renderErrorEvent: errorEvents,
};
