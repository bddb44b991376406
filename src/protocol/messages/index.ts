import { Type } from '@sinclair/typebox';
import { membersOf } from '../../json/access.ts';
import { ErrorBody } from '../openai-error.ts';
import { soleMember } from '../reading.ts';
import type { Protocol } from '../types.ts';
import { MessageAccumulator } from './accumulator.ts';
import { renderError, renderErrorEvent } from './errors.ts';
import { event, renderEvents, renderMessage } from './render.ts';
import { append, build, type MessagesRequest, parseMessages, replayable } from './request.ts';

const request = Type.Object(
  {
    model: Type.Optional(Type.String({ description: "A route's name or alias. It never picks a model." })),
    messages: Type.Array(Type.Object({ role: Type.String() }), { minItems: 1 }),
    stream: Type.Optional(Type.Boolean()),
  },
  { description: "Anthropic's Messages request. Other fields go upstream as they are." },
);
const reply = Type.Object(
  { content: Type.Array(Type.Unknown()) },
  { description: "Anthropic's message, or its event stream" },
);
const error = Type.Object(
  {
    type: Type.Literal('error'),
    error: Type.Composite([
      Type.Omit(ErrorBody.properties.error, ['param']),
      Type.Object({ param: Type.Optional(Type.String()) }),
    ]),
  },
  { description: "An error, in Anthropic's shape" },
);
const PIECES: unknown[] = ['text_delta', 'thinking_delta', 'input_json_delta'];
/** The API requires a version, and this is the only one that is current. */
const VERSION = '2023-06-01';
const PING = event('ping');

/** Anthropic's Messages. */
export const messages: Protocol = {
  name: 'messages',
  path: '/messages',
  schemas: { request, reply, error },
  settings: new Set(['max_tokens', 'output_config', 'stop_sequences', 'temperature', 'thinking', 'top_k', 'top_p']),
  tokenLimits: ['max_tokens'],
  jsonMode: undefined,
  headers: (apiKey) => ({ 'anthropic-version': VERSION, ...(apiKey && { 'x-api-key': apiKey }) }),
  idPrefix: 'msg_',
  parse: (bytes, maxDepth) => parseMessages(messages, bytes, maxDepth),
  build,
  replayable,
  append,
  accumulate: (options) => new MessageAccumulator(options),
  pieceOf(event) {
    const { type, delta } = membersOf(event);
    const adds = type === 'content_block_delta' && PIECES.includes(membersOf(delta).type);
    return adds ? soleMember(delta, ['type']) : undefined;
  },
  render: (completion, asked) => renderMessage(completion, asked as MessagesRequest | undefined),
  renderEvents: (completion, asked) => renderEvents(completion, asked as MessagesRequest),
  streamEnd: event('message_stop'),
  keepAlive: () => PING,
  renderError,
  renderErrorEvent,
};
