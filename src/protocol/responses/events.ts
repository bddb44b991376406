import { isObject } from '../../json/object.ts';
import { openAiError } from '../openai-error.ts';
import { SSE_COMMENT, sseEvent } from '../sse.ts';
import type { Body, ModelRequest, Problem } from '../types.ts';
import { contentOf } from './items.ts';

/** Writes a stream's events, each with its number. */
class EventWriter {
  text = '';
  private next = 0;

  add(type: string, fields: Body): void {
    this.text += sseEvent(type, JSON.stringify({ type, sequence_number: this.next++, ...fields }));
  }
}

function addMessage(events: EventWriter, item: Body, place: Body): void {
  for (const [content_index, part] of contentOf(item).entries()) {
    const at = { ...place, content_index };
    if (part.type === 'refusal') {
      events.add('response.content_part.added', { ...at, part: { ...part, refusal: '' } });
      events.add('response.refusal.delta', { ...at, delta: part.refusal });
      events.add('response.refusal.done', { ...at, refusal: part.refusal });
    } else {
      const { text, logprobs = [], annotations } = part;
      events.add('response.content_part.added', { ...at, part: { ...part, text: '', annotations: [], logprobs: [] } });
      events.add('response.output_text.delta', { ...at, delta: text, logprobs });
      for (const [annotation_index, annotation] of (annotations as unknown[]).entries()) {
        events.add('response.output_text.annotation.added', { ...at, annotation_index, annotation });
      }
      events.add('response.output_text.done', { ...at, text, logprobs });
    }
    events.add('response.content_part.done', { ...at, part });
  }
}

function addReasoning(events: EventWriter, item: Body, place: Body): void {
  for (const [summary_index, part] of [item.summary].flat().filter(isObject).entries()) {
    const at = { ...place, summary_index };
    events.add('response.reasoning_summary_part.added', { ...at, part: { ...part, text: '' } });
    events.add('response.reasoning_summary_text.delta', { ...at, delta: part.text ?? '' });
    events.add('response.reasoning_summary_text.done', { ...at, text: part.text ?? '' });
    events.add('response.reasoning_summary_part.done', { ...at, part });
  }
  const texts = contentOf(item).filter(({ type }) => type === 'reasoning_text');
  for (const [content_index, part] of texts.entries()) {
    const at = { ...place, content_index };
    events.add('response.content_part.added', { ...at, part: { ...part, text: '' } });
    events.add('response.reasoning_text.delta', { ...at, delta: part.text ?? '' });
    events.add('response.reasoning_text.done', { ...at, text: part.text ?? '' });
    events.add('response.content_part.done', { ...at, part });
  }
}

/** Clients differ in which events they read, so an item is told in full three times: in deltas, when done, and at the end. */
function addItem(events: EventWriter, item: Body, output_index: number): void {
  const place = { item_id: item.id, output_index };
  const begin = (blank: Body): void =>
    events.add('response.output_item.added', { output_index, item: { ...item, ...blank } });
  const status = 'in_progress';
  if (item.type === 'message') {
    begin({ status, content: [] });
    addMessage(events, item, place);
  } else if (item.type === 'reasoning') {
    begin({ summary: [], ...(Array.isArray(item.content) && { content: [] }) });
    addReasoning(events, item, place);
  } else if (item.type === 'function_call') {
    begin({ status, arguments: '' });
    events.add('response.function_call_arguments.delta', { ...place, delta: item.arguments });
    events.add('response.function_call_arguments.done', { ...place, name: item.name, arguments: item.arguments });
  } else if (item.type === 'custom_tool_call') {
    begin({ status, input: '' });
    events.add('response.custom_tool_call_input.delta', { ...place, delta: item.input });
    events.add('response.custom_tool_call_input.done', { ...place, input: item.input });
  } else if (item.type === 'code_interpreter_call' && typeof item.code === 'string') {
    // Vercel's SDK takes the code from these events alone.
    begin({ status, code: '' });
    events.add('response.code_interpreter_call_code.delta', { ...place, delta: item.code });
    events.add('response.code_interpreter_call_code.done', { ...place, code: item.code });
  } else begin({});
  events.add('response.output_item.done', { output_index, item });
}

const UNFINISHED = { object: 'response', status: 'in_progress', error: null, output: [] };

/** A whole response as the events of a stream. */
export function eventsOf(response: Body & { output: Body[] }): string {
  const { id, created_at, model } = response;
  const events = new EventWriter();
  const begun = { response: { id, created_at, model, ...UNFINISHED } };
  events.add('response.created', begun);
  events.add('response.in_progress', begun);
  for (const [index, item] of response.output.entries()) addItem(events, item, index);
  events.add(`response.${response.status}`, { response });
  return events.text;
}

const only = (type: string, fields: Body): string =>
  sseEvent(type, JSON.stringify({ type, sequence_number: 0, ...fields }));

/**
 * Codex's idle timer counts events and not comments. But the openai SDKs throw at any event before `response.created`,
 * and that has the response's id, which is not known yet and may not change. Codex names itself in `originator`.
 */
export function keepAlive({ forwarded }: ModelRequest): string {
  return forwarded?.headers.originator ? only('keepalive', {}) : SSE_COMMENT;
}

/**
 * Two events, since no one event fails every client. The openai SDKs throw only on a top-level `error`, and Vercel's
 * retries unless its `type` names an invalid request. Codex reads only `response.failed`, and retries unless the code
 * there is one of a few.
 */
export function errorEvents(problem: Problem): string {
  const lasting = problem.final === true || problem.status === 400;
  const { error } = JSON.parse(openAiError(lasting ? { ...problem, status: 400 } : problem));
  const { message, param } = error;
  const code = lasting && error.code !== 'context_length_exceeded' ? 'invalid_prompt' : error.code;
  const failed = {
    id: 'resp_failed',
    created_at: 0,
    model: '',
    ...UNFINISHED,
    status: 'failed',
    error: { code, message },
  };
  return only('error', { code: error.code, message, param, error }) + only('response.failed', { response: failed });
}
