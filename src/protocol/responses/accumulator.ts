import { isObject, parseJson } from '../../json/object.ts';
import { broken, isListedError, isProviderError, MAX_PIECES, TOO_MANY_PIECES } from '../reading.ts';
import { sseEvent } from '../sse.ts';
import type { Body, ReadOptions, ReadResult, ReplyAccumulator } from '../types.ts';
import { readResponse } from './read.ts';
import { StreamedItems } from './streamed-items.ts';

/** The events that end a stream, and the status that each stands for. `response.done` leaves it to the response. */
const ENDINGS = new Map<unknown, string | undefined>([
  ['response.completed', 'completed'],
  ['response.incomplete', 'incomplete'],
  ['response.failed', 'failed'],
  ['response.done', undefined],
]);
const EVENT_NAME = /^[\w.:-]+$/;

const frameOf = ({ type }: Body, data: string): string => {
  const line = data.replaceAll('\n', ' ');
  return typeof type === 'string' && EVENT_NAME.test(type) ? sseEvent(type, line) : `data: ${line}\n\n`;
};

/** Builds one reply, from a whole response or from its events. */
export class ResponseAccumulator implements ReplyAccumulator {
  size = 0;
  kept = 0;
  done = false;
  thinking = false;
  private readonly items = new StreamedItems();
  /** From the first event, for a last one that leaves them out. */
  private names: Body = {};

  constructor(private readonly options: ReadOptions) {}

  readWhole(text: string): ReadResult {
    const parsed = parseJson(text);
    if (isListedError(parsed)) return { kind: 'error', body: parsed };
    return isObject(parsed) ? readResponse(parsed, text, this.options) : broken('the reply is not a JSON object');
  }

  addEvent(event: unknown, data: string): ReadResult | undefined {
    if (data === '[DONE]') return this.endUnmarked();
    if (this.items.count > MAX_PIECES) return TOO_MANY_PIECES;
    if (!isObject(event)) return broken('an event of the stream is not a JSON object');
    const { type, delta, item, response } = event;
    if (typeof delta === 'string') {
      this.size += Buffer.byteLength(delta);
      // A summary only interrupts the hidden reasoning.
      this.thinking = type === 'response.reasoning_summary_text.delta';
      if (!this.options.relayed) this.items.addDelta(event, delta);
      return undefined;
    }
    if (ENDINGS.has(type)) return this.end(event, data);
    const failed = type === 'error' || type === 'response.error' || ((event.error || !type) && isProviderError(event));
    if (failed) return { kind: 'error', body: event };
    if (type === 'response.output_item.added' || type === 'response.output_item.done') {
      if (item === null) return undefined;
      if (!isObject(item)) return broken('an output item is not an object');
      // Hidden reasoning and the provider's own tools send no deltas, so an item alone shows that the model is at work.
      this.size++;
      this.thinking = true;
      this.kept += data.length;
      if (type === 'response.output_item.added') this.items.begin(item, event);
      else this.items.finish(item, event);
    } else if (type === 'response.created' && isObject(response)) {
      this.names = { id: response.id, created_at: response.created_at, model: response.model };
    } else if (delta || event.partial_image_b64) this.size++;
    else if (event.choices) return broken('the stream is a chat completion, not a response', false);
    return undefined;
  }

  /** A client takes the last event as the whole reply, so that one waits in the completion. */
  frame(event: unknown, data: string): string {
    return this.done ? '' : frameOf(event as Body, data);
  }

  endStream(): ReadResult {
    return broken('the stream ended in the middle of the reply');
  }

  /** A relay's `[DONE]` with no last event before it. Output that no ending could mend is the model's all the same. */
  private endUnmarked(): ReadResult {
    const result = readResponse({ ...this.names, output: this.items.merge([]) }, undefined, this.options);
    const refused = result.kind === 'reply' && this.options.judged && result.completion.choices[0]?.refusal;
    return result.kind === 'bad_output' || refused ? result : this.endStream();
  }

  private end(event: Body, data: string): ReadResult {
    this.done = true;
    const { response } = event;
    if (!isObject(response)) return broken("the stream's last event has no response");
    const implied = ENDINGS.get(event.type);
    // Of two statuses, the worse counts.
    const status = implied === 'completed' || !implied ? (response.status ?? implied) : implied;
    const listed = response.output ?? [];
    if (Array.isArray(listed) && listed.length > MAX_PIECES) return TOO_MANY_PIECES;
    const output = Array.isArray(listed) ? this.items.merge(listed) : listed;
    const differs = !output && status === 'completed' && !this.options.relayed;
    if (differs) return broken("the stream's last event differs from its items so far");
    const result = readResponse(
      { ...this.names, ...response, status, output: output ?? listed },
      undefined,
      this.options,
    );
    if (result.kind === 'reply') result.completion.lastEvent = frameOf(event, data);
    return result;
  }
}
