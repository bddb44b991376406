import type { Choice } from '../../contract/types.ts';
import { deeperThan } from '../../json/depth.ts';
import { isObject } from '../../json/object.ts';
import { reachedTokenLimit, showsItsEnd } from '../completeness.ts';
import { broken, isProviderError, textOf } from '../reading.ts';
import type { Body, Completion, ReadOptions, ReadResult, Usage } from '../types.ts';
import { newId, OutputReader } from './items.ts';
import { readUsage } from './usage.ts';

const MAX_DEPTH = 256;
const NAME_CHARS = 1024;
/** A response's fields that repeat the request or say how it was served. Any other might hold text that nobody judged. */
const PASSED_ON = `background completed_at conversation end_turn instructions max_output_tokens max_tool_calls metadata
  moderation parallel_tool_calls previous_response_id prompt prompt_cache_key prompt_cache_retention reasoning
  safety_identifier service_tier store temperature text tool_choice tool_usage tools top_logprobs top_p truncation
  user`.split(/\s+/);
const FINISHES = new Map<unknown, Choice['finish']>([
  ['max_output_tokens', 'length'],
  ['max_tokens', 'length'],
  ['length', 'length'],
  ['content_filter', 'content_filter'],
]);
const NOT_ENDED = new Set<unknown>(['queued', 'in_progress', 'cancelled']);
const SMALLEST_WINDOW = 256;

const name = (given: unknown): string => (typeof given === 'string' ? given.slice(0, NAME_CHARS) : '');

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
  const { request, model, judged, relayed } = options;
  const { status, incomplete_details: details } = response;
  const output = response.output ?? (status === 'completed' || status === 'incomplete' ? [] : undefined);
  const reason = isObject(details) ? name(details.reason) : '';
  const spoiled = FINISHES.get(reason);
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
  if (!output.every(isObject)) return broken('an output item is not an object');

  const wire: Body = {};
  for (const key of PASSED_ON) if (key in response) wire[key] = response[key];
  if (deeperThan([output, wire], MAX_DEPTH)) return broken(`the reply nests more than ${MAX_DEPTH} levels deep`, false);

  const reader = new OutputReader(output, request);
  const choice = reader.toChoice();
  const shown = (): string => raw ?? JSON.stringify(output);
  // Without a contract such a part can pass, but only in the provider's own words.
  if (reader.foreign && (judged || !(request.stream ? relayed && raw === undefined : raw))) {
    const detail = `The reply holds ${reader.foreign}, which cannot be checked.`;
    return { kind: 'bad_output', code: 'unparseable', detail, output: shown() };
  }
  const usage = isObject(response.usage) ? readUsage(response.usage) : undefined;
  const incomplete = status === 'incomplete' || reason !== '';
  if (judged && !spoiled && (incomplete || (status !== 'completed' && !showsItsEnd(choice)))) {
    const ended = incomplete
      ? `is incomplete (${reason || 'no reason given'})`
      : `has the status ${JSON.stringify(name(status))}`;
    const detail = `The reply ${ended}, and is not plainly a whole answer.`;
    return { kind: 'bad_output', code: 'unfinished', detail, output: textOf(choice) || shown() };
  }
  const atALimit =
    judged && usage && (reachedTokenLimit(options, ['max_output_tokens'], usage) || filledWindow(response, usage));
  if (spoiled || incomplete || reader.cut || (atALimit && !showsItsEnd(choice))) choice.finish = spoiled ?? 'length';

  const completion: Completion = {
    id: name(response.id) || newId('resp'),
    created: Math.floor(typeof response.created_at === 'number' ? response.created_at : Date.now() / 1000),
    model: name(response.model) || model.id,
    fingerprint: name(response.system_fingerprint) || undefined,
    choices: [choice],
    usage,
    wire,
  };
  return { kind: 'reply', completion, raw };
}
