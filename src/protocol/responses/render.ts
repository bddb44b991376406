import type { Choice, Part } from '../../contract/types.ts';
import { partsOf, type RenderedPart } from '../parts.ts';
import type { Body, Completion } from '../types.ts';
import { ARGUMENTS, newId } from './items.ts';
import { readUsage } from './usage.ts';

type Message = Body & { content: Body[] };
type TextPart = Extract<Part, { kind: 'text' | 'aside' }>;

const INCOMPLETE: Partial<Record<Choice['finish'], string>> = {
  length: 'max_output_tokens',
  content_filter: 'content_filter',
};
const OFFSETS = ['start_index', 'end_index', 'index'];

/** A part's citations, with their offsets counted from where the validated text starts. */
function annotationsOf({ text, wire }: TextPart, { parts = [] }: Choice): Body[] {
  const annotations = (wire?.annotations ?? []) as Body[];
  if (annotations.length === 0) return annotations;
  const read = parts.find((part) => part.wire === wire) as TextPart | undefined;
  if (!read || read.text === text) return annotations;
  const start = Math.max(read.text.lastIndexOf(text), 0);
  const move = ([key, at]: [string, unknown]): [string, unknown] =>
    OFFSETS.includes(key) && typeof at === 'number' ? [key, Math.min(Math.max(at - start, 0), text.length)] : [key, at];
  return annotations.map((annotation) => Object.fromEntries(Object.entries(annotation).map(move)));
}

function callOf({ call, wire }: Extract<RenderedPart, { kind: 'call' }>, status: string): Body {
  const type = wire?.type ?? 'function_call';
  const field = ARGUMENTS.get(type);
  if (!field) return wire as Body;
  const { name, arguments: written } = call.function;
  return { ...wire, id: wire?.id || newId('fc'), type, status, call_id: call.id, name, [field]: written };
}

function messageOf(wire: Body | undefined, status: string): Message {
  return { id: wire?.id ?? newId('msg'), type: 'message', status, role: 'assistant', phase: wire?.phase, content: [] };
}

function outputOf(choice: Choice, status: string): Body[] {
  const output: Body[] = [];
  let logprobs = Array.isArray(choice.logprobs) ? choice.logprobs : [];
  for (const part of partsOf(choice)) {
    if (part.kind === 'opaque') output.push(part.wire as Body);
    else if (part.kind === 'call') output.push(callOf(part, status));
    else {
      const { wire, text, kind } = part;
      const last = output.at(-1);
      const continues = last?.type === 'message' && last.id === wire?.id && last.phase === wire?.phase;
      if (!continues) output.push(messageOf(wire, status));
      const annotations = annotationsOf(part, choice);
      const { content } = output.at(-1) as Message;
      content.push({ type: 'output_text', text, annotations, logprobs: kind === 'text' ? logprobs : [] });
      if (kind === 'text') logprobs = [];
    }
  }
  const { refusal } = choice;
  if (refusal) output.push({ ...messageOf(undefined, status), content: [{ type: 'refusal', refusal }] });
  return output;
}

/** A `response`, of the normalised fields alone. */
export function responseOf({ id, created, model, choices, usage = {}, wire }: Completion): Body & { output: Body[] } {
  const choice = choices[0] as Choice;
  const reason = INCOMPLETE[choice.finish];
  const status = reason ? 'incomplete' : 'completed';
  return {
    id,
    object: 'response',
    created_at: created,
    model,
    status,
    error: null,
    incomplete_details: reason ? { reason } : null,
    output: outputOf(choice, status),
    usage: readUsage(usage),
    // Typed clients require these.
    parallel_tool_calls: true,
    tool_choice: 'auto',
    tools: [],
    ...wire,
  };
}
