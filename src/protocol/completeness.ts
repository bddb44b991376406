import type { Choice } from '../contract/types.ts';
import { openingFence, withoutThinking } from '../contract/unwrap.ts';
import { scanJson } from '../json/scan.ts';
import type { Finish } from './finish.ts';
import { broken, textOf } from './reading.ts';
import type { ReadOptions, ReadResult, Usage } from './types.ts';
import { outputTokenCounts } from './usage.ts';

/** JSON cut inside `false` or an escape stops scanning up to this many bytes before its end. */
const LONGEST_STUB = 5;
const STARTS_YAML = /^(?:---|- |[a-z_][\w-]*:(?:\s|$))/;

function closed(text: string): boolean {
  const fenced = openingFence(text);
  if (fenced) return fenced.closed;
  if (!/^[[{]/.test(text)) return /^[\w-]+$/.test(text);
  const bytes = Buffer.from(text);
  const scan = scanJson(bytes, { maxDepth: 256 });
  if (scan.kind !== 'invalid') return true;
  // JSON that goes wrong before its end is the model's mistake, and the contract's to report.
  return scan.at < bytes.length && (scan.at < bytes.length - LONGEST_STUB || /[\]}]$/.test(text));
}

/**
 * Whether a choice shows by itself that it is all there: closed JSON, a closed fence or a lone label. YAML and prose
 * never do, since they read just as well with their last findings cut off.
 */
export function showsItsEnd(choice: Choice): boolean {
  const { toolCalls, refusal } = choice;
  if (refusal) return true;
  if (toolCalls.length > 0) return toolCalls.every((call) => closed(call.function.arguments.trim()));
  return closed(withoutThinking(choice.content ?? ''));
}

/** Whether a choice that does not show its end reads as the start of a proper answer. Any other is wrong however it went on. */
function startsAnAnswer(choice: Choice, format: ReadOptions['format']): boolean {
  const text = withoutThinking(choice.content ?? '');
  if (choice.toolCalls.length > 0 || text === '' || /^[[{]/.test(text)) return true;
  const fenced = openingFence(text);
  if (fenced) return !text.includes(`\n${fenced.fence}`);
  return format === 'text' || (format !== 'json' && STARTS_YAML.test(text));
}

/** Why no contract may judge a choice that ended so, if there is a reason. `word` is the provider's own for `finish`. */
export function doubtOf(
  choice: Choice,
  finish: Finish | 'paused' | undefined,
  word: string,
  format: ReadOptions['format'],
): ReadResult | undefined {
  const bad = (code: string, detail: string): ReadResult => ({
    kind: 'bad_output',
    code,
    detail,
    output: textOf(choice),
  });
  if (finish === 'malformed') return bad('unparseable', `The provider could not read the model's output (${word}).`);
  if ((finish && finish !== 'unknown') || showsItsEnd(choice)) return undefined;
  if (!finish && startsAnAnswer(choice, format)) return broken('the reply stops short of its end');
  const ended = finish ? `the unknown finish reason ${JSON.stringify(word)}` : 'no finish reason';
  return bad('unfinished', `The reply ended with ${ended}, and is not plainly a whole answer.`);
}

/**
 * Whether the output used up the token limit that the request sets, which some servers report as an
 * ordinary end. One token more may be the end token.
 */
export function reachedTokenLimit({ model, request }: ReadOptions, usage: Usage, choices = 1): boolean {
  return request.protocol.tokenLimits.some((key) => {
    const limit = key in model.params ? model.params[key] : request.field(key);
    if (typeof limit !== 'number' || limit <= 0) return false;
    return outputTokenCounts(usage).some((count) => count >= limit * choices && count <= (limit + 1) * choices);
  });
}
