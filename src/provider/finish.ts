import type { Choice } from '../contract/types.ts';
import { scanJson } from '../json/scan.ts';

const FINISHES = new Map<string, Choice['finish']>([
  ['stop', 'stop'],
  ['eos', 'stop'],
  ['eos_token', 'stop'],
  ['end_turn', 'stop'],
  ['stop_sequence', 'stop'],
  ['length', 'length'],
  ['max_tokens', 'length'],
  ['model_length', 'length'],
  ['tool_calls', 'tool_calls'],
  ['tool_use', 'tool_calls'],
  ['function_call', 'tool_calls'],
  ['content_filter', 'content_filter'],
  ['refusal', 'content_filter'],
  ['safety', 'content_filter'],
  ['recitation', 'content_filter'],
]);
const THINK_END = '</think>';
const FENCE = '```';
/** JSON cut inside `false` or an escape stops scanning up to this many bytes before its end. */
const LONGEST_STUB = 5;

/** Undefined for any word that is not known to mean that the model itself ended the reply. */
export function readFinish(given: unknown): Choice['finish'] | undefined {
  return typeof given === 'string' ? FINISHES.get(given.toLowerCase()) : undefined;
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

/**
 * Whether a choice that came with no finish reason shows by itself that it is all there: closed JSON, a closed fence or a
 * lone label. YAML and prose never do, since they read just as well with their last findings cut off.
 */
export function showsItsEnd({ content, toolCalls, refusal }: Choice): boolean {
  if (refusal) return true;
  if (toolCalls.length > 0) return toolCalls.every((call) => closed(call.function.arguments.trim()));
  const text = (content ?? '').trim();
  const thought = /^[[{`]/.test(text) ? -1 : text.indexOf(THINK_END);
  return closed(thought < 0 ? text : text.slice(thought + THINK_END.length).trimStart());
}
