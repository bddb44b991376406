import type { Choice } from '../../contract/types.ts';
import { parseJson } from '../../json/object.ts';
import { partsOf, type RenderedPart } from '../parts.ts';
import { sseEvent } from '../sse.ts';
import type { Body, Completion } from '../types.ts';
import type { MessagesRequest } from './request.ts';
import { NO_USAGE } from './usage.ts';

/** A block as a stream starts it, and the deltas that complete it. */
interface Streamed {
  start: Body;
  deltas: Body[];
}

/** For each finish, the stop reasons that say it. The provider's own is kept if it is among them. */
const STOP_REASONS: Record<Choice['finish'], unknown[]> = {
  stop: ['end_turn', 'stop_sequence'],
  length: ['max_tokens', 'model_context_window_exceeded'],
  tool_calls: ['tool_use'],
  content_filter: ['refusal'],
  paused: ['pause_turn', 'compaction', 'server_timeout'],
};

export const event = (type: string, fields?: Body): string => sseEvent(type, JSON.stringify({ type, ...fields }));

/** A client that wrote the start of the answer puts that in front again. A reply with no `wire` is the gateway's own. */
function choiceOf({ choices, wire }: Completion, request: MessagesRequest | undefined): Choice {
  const choice = choices[0] as Choice;
  const prefill = (wire ? wire.prefill : request?.prefill()) as string | undefined;
  return prefill && choice.content?.startsWith(prefill)
    ? { ...choice, content: choice.content.slice(prefill.length) }
    : choice;
}

function endingOf({ choices, wire = {} }: Completion): Body {
  const { stop_reason: given, prefill: _prefill, ...rest } = wire;
  const reasons = STOP_REASONS[(choices[0] as Choice).finish];
  return {
    stop_reason: reasons.includes(given) ? given : reasons[0],
    stop_sequence: null,
    stop_details: null,
    ...rest,
  };
}

const envelopeOf = ({ id, model }: Completion): Body => ({ id, type: 'message', role: 'assistant', model });

/** A `message`. A call's input is the very text that was validated. */
export function renderMessage(completion: Completion, request: MessagesRequest | undefined): string {
  const choice = choiceOf(completion, request);
  const blocks = partsOf(choice).map((part) => {
    if (part.kind === 'opaque') return JSON.stringify(part.wire);
    if (part.kind !== 'call') return JSON.stringify({ type: 'text', text: part.text, ...part.wire });
    const { name, arguments: json } = part.call.function;
    const input = parseJson(json) === undefined ? JSON.stringify(json) : json;
    return `${JSON.stringify({ type: 'tool_use', id: part.id, name, ...part.wire }).slice(0, -1)},"input":${input}}`;
  });
  const rest = { ...envelopeOf(completion), ...endingOf(completion), usage: completion.usage ?? NO_USAGE };
  return `${JSON.stringify(rest).slice(0, -1)},"content":[${blocks.join(',')}]}`;
}

/** Clients read these fields from deltas alone, and take every other block from its start. */
function streamedOpaque(block: Body): Streamed {
  if (block.type === 'thinking') {
    const deltas: Body[] = [{ type: 'thinking_delta', thinking: block.thinking ?? '' }];
    if (block.signature) deltas.push({ type: 'signature_delta', signature: block.signature });
    return { start: { ...block, thinking: '', signature: '' }, deltas };
  }
  if (block.type === 'compaction') {
    const { content, encrypted_content } = block;
    return { start: { ...block, content: null }, deltas: [{ type: 'compaction_delta', content, encrypted_content }] };
  }
  if (block.input === undefined) return { start: block, deltas: [] };
  return {
    start: { ...block, input: {} },
    deltas: [{ type: 'input_json_delta', partial_json: JSON.stringify(block.input) }],
  };
}

function streamed(part: RenderedPart): Streamed {
  if (part.kind === 'opaque') return streamedOpaque(part.wire as Body);
  if (part.kind === 'call') {
    const { name, arguments: json } = part.call.function;
    const start = { type: 'tool_use', id: part.id, name, input: {}, ...part.wire };
    return { start, deltas: [{ type: 'input_json_delta', partial_json: json }] };
  }
  const citations = (part.wire?.citations ?? []) as unknown[];
  return {
    start: { type: 'text', text: '', ...(citations.length > 0 && { citations: [] }) },
    deltas: [
      ...citations.map((citation) => ({ type: 'citations_delta', citation })),
      { type: 'text_delta', text: part.text },
    ],
  };
}

export function startEvent(envelope: Body, usage = NO_USAGE): string {
  const message = {
    ...envelope,
    content: [],
    stop_reason: null,
    stop_sequence: null,
    usage: { ...usage, output_tokens: 0 },
  };
  return event('message_start', { message });
}

export function blockEvents({ start, deltas }: Streamed, index: number): string {
  return (
    event('content_block_start', { index, content_block: start }) +
    deltas.map((delta) => event('content_block_delta', { index, delta })).join('') +
    event('content_block_stop', { index })
  );
}

/** The events of a stream, without its `message_stop`. */
export function renderEvents(completion: Completion, request: MessagesRequest): string {
  const choice = choiceOf(completion, request);
  const { usage = NO_USAGE } = completion;
  const { context_management, input_transformations, diagnostics, ...delta } = endingOf(completion);
  return (
    startEvent({ ...envelopeOf(completion), diagnostics }, usage) +
    partsOf(choice)
      .map((part, index) => blockEvents(streamed(part), index))
      .join('') +
    event('message_delta', { delta, usage, context_management, input_transformations })
  );
}
