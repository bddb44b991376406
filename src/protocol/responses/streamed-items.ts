import { isObject } from '../../json/object.ts';
import type { Body } from '../types.ts';
import { contentOf } from './items.ts';

/** One output item of a stream. */
interface Draft {
  item: Body;
  done: boolean;
  /** Its deltas, joined. */
  streamed: string;
  /** What it held when it was done. */
  final?: string;
}

/** The deltas that are kept, by the type of item that they belong to. */
const DELTAS = new Map<unknown, string>([
  ['response.output_text.delta', 'message'],
  ['response.function_call_arguments.delta', 'function_call'],
  ['response.custom_tool_call_input.delta', 'custom_tool_call'],
]);

const idOf = (item: Body): unknown => item.id ?? item.call_id;

/** What the model wrote in a message or a call; empty for any other item. */
function written(item: Body): string {
  if (item.type === 'message') return contentOf(item).reduce((all, { text }) => all + (text ?? ''), '');
  const text = item.type === 'custom_tool_call' ? item.input : item.type === 'function_call' && item.arguments;
  return typeof text === 'string' ? text : '';
}

/** Some servers send an item's text only in its deltas. */
function withDeltas({ item, done, streamed }: Draft): Body {
  if (streamed === '' || (done && written(item) !== '')) return item;
  if (item.type === 'function_call') return { ...item, arguments: streamed };
  if (item.type === 'custom_tool_call') return { ...item, input: streamed };
  const others = contentOf(item).filter(({ type }) => type !== 'output_text');
  return { ...item, content: [{ type: 'output_text', text: streamed }, ...others] };
}

/** Whether `all` has every text of `some`. White space aside, since translating proxies write arguments out again. */
function covers(all: Body[], some: Body[]): boolean {
  const texts = new Set(all.map(written));
  const missing = some.map(written).filter((text) => text !== '' && !texts.has(text));
  if (missing.length === 0) return true;
  const bare = (text: string): string => text.replace(/\s+/g, '');
  const bareTexts = new Set([...texts].map(bare)).add('');
  return missing.every((text) => bareTexts.has(bare(text)));
}

/**
 * The output items of a stream, in the order in which they began. Servers differ in what ties an event to its item:
 * llama.cpp gives no `output_index`, and some proxies give each event a new id.
 */
export class StreamedItems {
  private readonly drafts: Draft[] = [];
  private readonly byId = new Map<unknown, Draft>();
  private readonly byIndex = new Map<unknown, Draft>();

  get count(): number {
    return this.drafts.length;
  }

  addDelta(event: Body, delta: string): void {
    const type = DELTAS.get(event.type);
    if (!type) return;
    const draft = this.findOpen(event.item_id, event, type) ?? this.begin({ type, id: event.item_id }, event);
    draft.streamed += delta;
  }

  begin(item: Body, event: Body): Draft {
    const draft = { item, done: false, streamed: '' };
    this.drafts.push(draft);
    if (idOf(item)) this.byId.set(idOf(item), draft);
    this.byIndex.set(event.output_index, draft);
    return draft;
  }

  finish(item: Body, event: Body): void {
    const known = this.byId.get(idOf(item));
    const repeats = known?.done && known === this.byIndex.get(event.output_index) && known.item.type === item.type;
    const final = written(item);
    if (repeats && known.final === final) return;
    const draft = this.findOpen(idOf(item), event, item.type) ?? this.begin(item, event);
    draft.item = item;
    draft.done = true;
    draft.final = final;
  }

  /**
   * The reply's items, given the `output` of the stream's last event, which may be empty or have items that were never
   * finished. Undefined if the two tell of different answers.
   */
  merge(output: unknown[]): unknown[] | undefined {
    if (!output.every(isObject)) return output;
    const listed = new Map(output.filter(idOf).map((item) => [idOf(item), item]));
    const streamed = this.drafts.flatMap((draft) => {
      const final = draft.done ? undefined : listed.get(idOf(draft.item));
      if (final) return [withDeltas({ ...draft, item: final, done: true })];
      return draft.done || draft.streamed !== '' ? [withDeltas(draft)] : [];
    });
    if (streamed.length >= output.length && covers(streamed, output)) return streamed;
    if (!covers(output, streamed)) return undefined;
    // OpenAI encrypts a reasoning item afresh for the last event, and clients send back the one that was streamed.
    const finished = new Map(
      streamed.filter(({ type, id }) => type === 'reasoning' && id).map((item) => [item.id, item]),
    );
    return output.map((item) => (item.type === 'reasoning' && finished.get(item.id)) || item);
  }

  private findOpen(id: unknown, event: Body, type: unknown): Draft | undefined {
    const named = this.byId.get(id);
    if (named && !named.done && named.item.type === type) return named;
    const placed = this.byIndex.get(event.output_index);
    return placed && !placed.done && placed.item.type === type ? placed : undefined;
  }
}
