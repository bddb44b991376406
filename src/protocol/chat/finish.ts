import type { Choice } from '../../contract/types.ts';
import { afterThink, openingThink, THINK } from '../../contract/unwrap.ts';
import { scanJson } from '../../json/scan.ts';
import type { Call, Usage } from '../../upstream/types.ts';
import { outputTokenCounts } from '../usage.ts';

/** `malformed` is a tool call that the provider could not read, and `aborted` a failure of the provider's own. */
export type Finish = Choice['finish'] | 'malformed' | 'aborted' | 'unknown';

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
const FENCE = '```';
/** JSON cut inside `false` or an escape stops scanning up to this many bytes before its end. */
const LONGEST_STUB = 5;
const STARTS_YAML = /^(?:---|- |[a-z_][\w-]*:(?:\s|$))/;

/** Gemini adds its own word after a colon, as in `content_filter: RECITATION`. */
function readWord(given: unknown): Finish | undefined {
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

function closed(text: string): boolean {
  if (text.startsWith(FENCE)) return text.length > 2 * FENCE.length && text.endsWith(FENCE);
  if (!/^[[{]/.test(text)) return /^[\w-]+$/.test(text);
  const bytes = Buffer.from(text);
  const scan = scanJson(bytes, { maxDepth: 256 });
  if (scan.kind !== 'invalid') return true;
  // JSON that goes wrong before its end is the model's mistake, and the contract's to report.
  return scan.at < bytes.length && (scan.at < bytes.length - LONGEST_STUB || /[\]}]$/.test(text));
}

/** The text after any think block. It is empty while the block is open. */
function answerOf({ content }: Choice): string {
  const text = (content ?? '').trim();
  const tags = openingThink(text, 'json');
  if (tags) return afterThink(text, tags, 'json')?.trimStart() ?? '';
  return /^[[{`]/.test(text) ? text : (afterThink(text, THINK, 'json')?.trimStart() ?? text);
}

/**
 * Whether a choice shows by itself that it is all there: closed JSON, a closed fence or a lone label. YAML and prose
 * never do, since they read just as well with their last findings cut off.
 */
export function showsItsEnd(choice: Choice): boolean {
  const { toolCalls, refusal } = choice;
  if (refusal) return true;
  if (toolCalls.length > 0) return toolCalls.every((call) => closed(call.function.arguments.trim()));
  return closed(answerOf(choice));
}

/** Whether a choice that does not show its end reads as the start of a proper answer. Any other is wrong however it went on. */
export function startsAnAnswer(choice: Choice, format: Call['format']): boolean {
  const text = answerOf(choice);
  if (choice.toolCalls.length > 0 || text === '' || /^[[{]/.test(text)) return true;
  if (text.startsWith(FENCE)) return !text.includes(`\n${FENCE}`);
  return format === 'text' || (format !== 'json' && STARTS_YAML.test(text));
}

/** Whether the output used up the request's token limit, which some servers report as `stop`. One more may be the end token. */
export function reachedTokenLimit({ model, request }: Call, usage: Usage, choices: number): boolean {
  return ['max_tokens', 'max_completion_tokens'].some((key) => {
    const limit = key in model.params ? model.params[key] : request.field(key);
    if (typeof limit !== 'number' || limit <= 0) return false;
    return outputTokenCounts(usage).some((count) => count >= limit * choices && count <= (limit + 1) * choices);
  });
}
