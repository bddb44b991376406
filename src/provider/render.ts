import type { Choice, ToolCall } from '../contract/types.ts';
import type { Completion, Usage } from './types.ts';

/** Clients read `usage.total_tokens` without looking, so a provider that gave none is shown as zeros. */
const NO_USAGE: Usage = { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 };

function messageOf({ content, refusal }: Choice, toolCalls: ToolCall[]): object {
  return { role: 'assistant', content, refusal, tool_calls: toolCalls.length > 0 ? toolCalls : undefined };
}

/** A `chat.completion`. It has only the normalised fields, so no reasoning or other text that was not judged. */
export function renderCompletion(completion: Completion): string {
  const choices = completion.choices.map((choice, index) => ({
    index,
    message: messageOf(choice, choice.toolCalls),
    logprobs: choice.logprobs ?? null,
    finish_reason: choice.finish,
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
export function renderFrames(completion: Completion, includeUsage: boolean): string {
  const { id, created, model, fingerprint } = completion;
  const envelope = { id, object: 'chat.completion.chunk', created, model, system_fingerprint: fingerprint };
  const head = `data: ${JSON.stringify(envelope).slice(0, -1)}`;
  const tail = includeUsage ? ',"usage":null}\n\n' : '}\n\n';
  const frame = (index: number, delta: object, logprobs: unknown, finish: string | null): string =>
    `${head},"choices":[${JSON.stringify({ index, delta, logprobs, finish_reason: finish })}]${tail}`;

  let frames = '';
  for (const [index, choice] of completion.choices.entries()) {
    const toolCalls = choice.toolCalls.map((call, at) => ({ index: at, ...call }));
    frames += frame(index, messageOf(choice, toolCalls), null, null);
    // The openai SDK counts the logprobs of a choice's first chunk twice, so they go in its last.
    frames += frame(index, {}, choice.logprobs ?? null, choice.finish);
  }
  if (!includeUsage) return frames;
  return `${frames}${head},"choices":[],"usage":${JSON.stringify(completion.usage ?? NO_USAGE)}}\n\n`;
}

/** A whole reply as the server-sent events of a stream. */
export function renderStream(completion: Completion, includeUsage: boolean): string {
  return `${renderFrames(completion, includeUsage)}data: [DONE]\n\n`;
}
