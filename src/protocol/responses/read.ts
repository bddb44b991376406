import { listOf, membersOf } from '../../json/access.ts';
import { deeperThan } from '../../json/depth.ts';
import { isObject } from '../../json/object.ts';
import { doubtOf, reachedTokenLimit, showsItsEnd } from '../completeness.ts';
import { isSpoiled, readWord } from '../finish.ts';
import {
  broken,
  isProviderError,
  MAX_DEPTH,
  MAX_PIECES,
  nameOf,
  TOO_MANY_PIECES,
  textOf,
  uncheckable,
} from '../reading.ts';
import type { Body, Completion, ReadOptions, ReadResult, Usage } from '../types.ts';
import { newId, OutputReader } from './items.ts';
import { readUsage } from './usage.ts';

/** A response's fields that repeat the request or say how it was served. Any other might hold text that nobody judged. */
const PASSED_ON = `background completed_at conversation end_turn instructions max_output_tokens max_tool_calls metadata
  moderation parallel_tool_calls previous_response_id prompt prompt_cache_key prompt_cache_retention reasoning
  safety_identifier service_tier store temperature text tool_choice tool_usage tools top_logprobs top_p truncation
  user`.split(/\s+/);
const NOT_ENDED = new Set<unknown>(['queued', 'in_progress', 'cancelled']);
const SMALLEST_WINDOW = 256;

/** Each event repeats its item's id, so a part counts once more for each this many characters of that. */
const ID_CHARS = 256;

function hasTooManyPieces(output: Body[]): boolean {
  let left = MAX_PIECES;
  for (const { id, content, summary } of output) {
    const parts = listOf(content);
    let pieces = Math.max(1, parts.length + listOf(summary).length);
    for (const part of parts) pieces += listOf(membersOf(part).annotations).length;
    left -= pieces * (1 + Math.floor(JSON.stringify(id ?? '').length / ID_CHARS));
    if (left < 0) return true;
  }
  return false;
}

/**
 * llama.cpp calls every response `completed`, and has no `incomplete_details`. When its context window ends one, the
 * tokens add up to the window, which is a multiple of 256.
 */
function filledWindow(response: Body, { total_tokens: total }: Usage): boolean {
  if (typeof total !== 'number' || total === 0 || 'incomplete_details' in response) return false;
  return total % 1024 === 0 || total === SMALLEST_WINDOW || total === 2 * SMALLEST_WINDOW;
}

/** What a response that has ended comes to. `raw` is its JSON, if it was not streamed. */
export function readResponse(response: Body, raw: string | undefined, options: ReadOptions): ReadResult {
  const { request, model, judged } = options;
  const { status, incomplete_details: details } = response;
  const output = response.output ?? (status === 'completed' || status === 'incomplete' ? [] : undefined);
  const reason = isObject(details) ? nameOf(details.reason) : '';
  const spoiled = [readWord(reason)].find(isSpoiled);
  // An error beside such a reason only explains it.
  if (!spoiled && (response.error || !output) && isProviderError(response)) {
    return {
      kind: 'error',
      body: response.error ? { error: response.error, error_type: response.error_type } : response,
    };
  }
  if (!spoiled && status === 'failed') return broken('the provider says that the response failed, and not why');
  if (NOT_ENDED.has(status)) return broken(`the provider left the response ${status}`);
  if (!Array.isArray(output)) return broken('the reply has no output list');
  if (output.length > MAX_PIECES) return TOO_MANY_PIECES;
  if (!output.every(isObject)) return broken('an output item is not an object');

  const wire: Body = {};
  for (const key of PASSED_ON) if (key in response) wire[key] = response[key];
  if (deeperThan([output, wire], MAX_DEPTH)) return broken(`the reply nests more than ${MAX_DEPTH} levels deep`, false);
  if (hasTooManyPieces(output)) return TOO_MANY_PIECES;

  const reader = new OutputReader(output, request);
  const choice = reader.toChoice();
  const shown = (): string => raw ?? JSON.stringify(output);
  const unchecked = uncheckable(reader.foreign, raw, options, shown);
  if (unchecked) return unchecked;
  const incomplete = status === 'incomplete' || reason !== '';
  if (judged && incomplete && !spoiled) {
    const detail = `The reply is incomplete (${reason || 'no reason given'}).`;
    return { kind: 'bad_output', code: 'unfinished', detail, output: textOf(choice) || shown() };
  }
  const finish = spoiled ?? (status === 'completed' ? 'stop' : status ? 'unknown' : undefined);
  const doubt = judged && doubtOf(choice, finish, reason || nameOf(status), options.format);
  if (doubt) return doubt;
  const usage = isObject(response.usage) ? readUsage(response.usage) : undefined;
  const atALimit = judged && usage && (reachedTokenLimit(options, usage) || filledWindow(response, usage));
  if (spoiled === 'content_filter') choice.finish = spoiled;
  else if (incomplete || reader.cut || (atALimit && !showsItsEnd(choice))) choice.finish = 'length';

  const completion: Completion = {
    id: nameOf(response.id) || newId('resp'),
    created: Math.floor(typeof response.created_at === 'number' ? response.created_at : Date.now() / 1000),
    model: nameOf(response.model) || model.id,
    fingerprint: nameOf(response.system_fingerprint) || undefined,
    choices: [choice],
    usage,
    wire,
  };
  return { kind: 'reply', completion, raw };
}
