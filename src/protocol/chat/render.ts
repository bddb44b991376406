import type { Choice, ToolCall } from '../../contract/types.ts';
import { isObject } from '../../json/object.ts';
import type { Completion, Usage } from '../types.ts';

export const STREAM_END = 'data: [DONE]\n\n';

/** Clients read `usage.total_tokens` without looking, so a provider that gave none is shown as zeros. */
const NO_USAGE: Usage = { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 };

/** A client of the older `functions` reads one `function_call`, and no `tool_calls`. */
const isLegacy = ({ toolCalls }: Choice, usesFunctions: boolean): boolean => usesFunctions && toolCalls.length === 1;

/** A citation, with its indexes counted from where the validated text starts. */
function moved(annotation: Record<string, unknown>, { unwrapped, content }: Choice): Record<string, unknown> {
  const cited = annotation.url_citation;
  if (unwrapped === undefined || !isObject(cited)) return annotation;
  const move = (at: unknown): unknown =>
    typeof at === 'number' ? Math.min(Math.max(at - unwrapped, 0), content?.length ?? 0) : at;
  return {
    ...annotation,
    url_citation: { ...cited, start_index: move(cited.start_index), end_index: move(cited.end_index) },
  };
}

function callOf(call: ToolCall): object {
  if (call.type === 'function') return call;
  const { function: called, ...rest } = call;
  return { ...rest, custom: { name: called.name, input: called.arguments } };
}

function messageOf(choice: Choice, toolCalls: ToolCall[], usesFunctions: boolean): object {
  const { content, refusal, reasoning } = choice;
  const legacy = isLegacy(choice, usesFunctions);
  return {
    role: 'assistant',
    content,
    refusal,
    annotations: choice.annotations?.map((each) => moved(each, choice)),
    tool_calls: toolCalls.length > 0 && !legacy ? toolCalls.map(callOf) : undefined,
    function_call: legacy ? toolCalls[0]?.function : undefined,
    ...reasoning,
  };
}

function finishOf(choice: Choice, usesFunctions: boolean): string {
  return choice.finish === 'tool_calls' && isLegacy(choice, usesFunctions) ? 'function_call' : choice.finish;
}

/** A `chat.completion`, of the normalised fields alone. */
export function renderCompletion(completion: Completion, usesFunctions = false): string {
  const choices = completion.choices.map((choice, index) => ({
    index,
    message: messageOf(choice, choice.toolCalls, usesFunctions),
    logprobs: choice.logprobs ?? null,
    finish_reason: finishOf(choice, usesFunctions),
  }));
  const { id, created, model, fingerprint, usage = NO_USAGE } = completion;
  return JSON.stringify({
    id,
    object: 'chat.completion',
    created,
    model,
    system_fingerprint: fingerprint,
    choices,
    usage,
  });
}

/** The data frames of a stream, without its `[DONE]`. */
export function renderFrames(completion: Completion, includeUsage: boolean, usesFunctions = false): string {
  const { id, created, model, fingerprint } = completion;
  const envelope = { id, object: 'chat.completion.chunk', created, model, system_fingerprint: fingerprint };
  const head = `data: ${JSON.stringify(envelope).slice(0, -1)}`;
  const tail = includeUsage ? ',"usage":null}\n\n' : '}\n\n';
  const frame = (index: number, delta: object, logprobs: unknown, finish: string | null, end = tail): string =>
    `${head},"choices":[${JSON.stringify({ index, delta, logprobs, finish_reason: finish })}]${end}`;

  let frames = '';
  for (const [index, choice] of completion.choices.entries()) {
    const toolCalls = choice.toolCalls.map((call, at) => ({ index: at, ...call }));
    frames += frame(index, messageOf(choice, toolCalls, usesFunctions), null, null);
    // A client that did not ask for usage expects no chunk without choices, so it goes in the last that has one.
    const withUsage = completion.unaskedUsage && !includeUsage && index === completion.choices.length - 1;
    const end = withUsage ? `,"usage":${JSON.stringify(completion.usage)}}\n\n` : tail;
    // The openai SDK counts the logprobs of a choice's first chunk twice, so they go in its last.
    frames += frame(index, {}, choice.logprobs ?? null, finishOf(choice, usesFunctions), end);
  }
  if (!includeUsage) return frames;
  return `${frames}${head},"choices":[],"usage":${JSON.stringify(completion.usage ?? NO_USAGE)}}\n\n`;
}
