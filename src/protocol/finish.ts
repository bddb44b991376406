import type { Choice } from '../contract/types.ts';

/** `malformed` is a tool call that the provider could not read, and `aborted` a failure of the provider's own. */
export type Finish = Exclude<Choice['finish'], 'paused'> | 'malformed' | 'aborted' | 'unknown';

const WORDS: Record<Exclude<Finish, 'unknown'>, string> = {
  stop: 'stop eos eos_token end end_turn stop_sequence complete',
  length: 'length max_tokens max_output_tokens model_length model_context_window_exceeded error_limit',
  tool_calls: 'tool_calls tool_call tool_use function_call',
  content_filter: `content_filter content_filtered refusal safety recitation prohibited_content blocklist spii language
    model_armor image_safety image_prohibited_content image_recitation guardrail_intervened sensitive error_toxic`,
  malformed: `malformed_function_call function_call_filter unexpected_tool_call too_many_tool_calls malformed_response
    malformed_tool_use malformed_model_output`,
  aborted: 'abort error network_error insufficient_system_resource',
};
const FINISHES = new Map(
  Object.entries(WORDS).flatMap(([finish, words]) => words.split(/\s+/).map((word) => [word, finish as Finish])),
);

/** Gemini adds its own word after a colon, as in `content_filter: RECITATION`. */
export function readWord(given: unknown): Finish | undefined {
  if (!given) return undefined;
  if (typeof given !== 'string') return 'unknown';
  return FINISHES.get(given) ?? FINISHES.get(given.toLowerCase().split(':', 1)[0] as string) ?? 'unknown';
}

/** Whether the reply was cut, filtered or unreadable. No later or vaguer finish reason hides that. */
export function isSpoiled(finish: Finish | undefined): boolean {
  return finish === 'length' || finish === 'content_filter' || finish === 'malformed';
}

/** How a choice says that it ended. An aggregator's `stop` or `error` may stand for a filter that only the native word names. */
export function readFinish(choice: Record<string, unknown>): Finish | undefined {
  const native = readWord(choice.native_finish_reason);
  return isSpoiled(native) ? native : readWord(choice.finish_reason);
}
