import type { Choice } from '../../contract/types.ts';
import { reachedTokenLimit, showsItsEnd } from '../completeness.ts';
import { type Finish, isSpoiled as isSpoiledFinish, readWord } from '../finish.ts';
import type { ReadOptions, Usage } from '../types.ts';
import type { MessagesRequest } from './request.ts';

export type Stop = Finish | 'paused';

/** After one of these, the client sends the reply back and the turn goes on. */
const PAUSES = new Set<unknown>(['pause_turn', 'compaction', 'server_timeout']);

/** Relays pass on the word of whichever provider is behind them, so chat's are known too. */
export function readStop(reason: unknown): Stop | undefined {
  if (reason === 'schema_enforcement_failed') return 'malformed';
  return PAUSES.has(reason) ? 'paused' : readWord(reason);
}

export const isSpoiled = (stop: Stop | undefined): boolean => stop !== 'paused' && isSpoiledFinish(stop);

export function finishOf(stop: Stop | undefined, hasCalls: boolean): Choice['finish'] {
  if (stop === 'length' || stop === 'content_filter' || stop === 'paused' || stop === 'tool_calls') return stop;
  return hasCalls ? 'tool_calls' : 'stop';
}

/** The start of this JSON answer, if the client wrote that itself. */
export function prefillOf({ content }: Choice, { request, format }: ReadOptions): string {
  if (format === 'yaml' || format === 'text' || !content) return '';
  const prefill = (request as MessagesRequest).prefill();
  // llama.cpp repeats it.
  return content.trimStart().startsWith(prefill.trimEnd()) ? '' : prefill;
}

/** Whether the token limit cut a reply that its provider says ended by itself. */
export function wasCut(choice: Choice, usage: Usage | undefined, options: ReadOptions): boolean {
  if (!usage || (choice.finish !== 'stop' && choice.finish !== 'tool_calls')) return false;
  return reachedTokenLimit(options, usage) && !showsItsEnd(choice);
}
