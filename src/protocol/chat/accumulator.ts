import { randomUUID } from 'node:crypto';
import type { Choice } from '../../contract/types.ts';
import { isObject, parseJson } from '../../json/object.ts';
import { scanJson } from '../../json/scan.ts';
import { doubtOf, reachedTokenLimit, showsItsEnd } from '../completeness.ts';
import { declaredBy } from '../declared.ts';
import { isSpoiled, readFinish } from '../finish.ts';
import {
  broken,
  isListedError,
  isProviderError,
  MAX_PIECES,
  nameOf,
  TOO_MANY_PIECES,
  textOf,
  uncheckable,
} from '../reading.ts';
import type { Completion, ReadOptions, ReadResult, ReplyAccumulator, Usage } from '../types.ts';
import { readUsage } from '../usage.ts';
import { ChoiceAccumulator } from './choice-accumulator.ts';
import { type ChatRequest, MAX_CHOICES } from './request.ts';

/** Of a frame that structured values are kept from. */
const MAX_DEPTH = 64;

/**
 * Builds a completion from a whole reply or from a stream's chunks, by the same rules. It keeps every choice that comes,
 * whatever `n` asked: many providers ignore `n`, and an extra choice may be the one that says "critical".
 */
export class CompletionAccumulator implements ReplyAccumulator {
  size = 0;
  kept = 0;
  done = false;
  private id = '';
  private model = '';
  private fingerprint = '';
  private created = 0;
  private usage: Usage | undefined = undefined;
  private readonly choices: ChoiceAccumulator[] = [];
  /** A stream's frames from the first with a part that has no normalised form, so that a person can read that part. */
  private evidence: string | undefined = undefined;
  private pieces = 0;
  private source = '';
  private sound: boolean | undefined = undefined;
  private readonly request: ChatRequest;

  constructor(private readonly options: ReadOptions) {
    this.request = options.request as ChatRequest;
  }

  get spoiled(): boolean {
    return this.choices.some((draft) => isSpoiled(draft.finish));
  }

  readWhole(text: string): ReadResult {
    return this.add(parseJson(text), text, false) ?? this.end(true, text);
  }

  addEvent(parsed: unknown, data: string): ReadResult | undefined {
    this.done = data === '[DONE]';
    return this.done ? this.end(true, undefined) : this.add(parsed, data, true);
  }

  frame(parsed: unknown, data: string): string {
    // The model's params may ask for a usage chunk, whose empty `choices` this client does not expect.
    const unasked = this.options.model.params.stream_options && !this.request.includeUsage;
    const dropped = this.done || (unasked && !(parsed as { choices?: unknown[] }).choices?.length);
    return dropped ? '' : `data: ${data.replaceAll('\n', ' ')}\n\n`;
  }

  endStream(): ReadResult {
    return this.end(false, undefined);
  }

  /** Takes a whole reply or one chunk, and the text that it was parsed from. */
  private add(parsed: unknown, source: string, streamed: boolean): ReadResult | undefined {
    if (isListedError(parsed)) return { kind: 'error', body: parsed };
    if (!isObject(parsed)) return broken(`${streamed ? 'a frame of the stream' : 'the reply'} is not a JSON object`);
    if (isProviderError(parsed) && !this.isExplained(parsed.choices)) return { kind: 'error', body: parsed };
    this.source = source;
    this.sound = undefined;
    // Azure's first chunk has all of these empty.
    this.id ||= nameOf(parsed.id);
    this.model ||= nameOf(parsed.model);
    this.fingerprint ||= nameOf(parsed.system_fingerprint);
    if (Number.isSafeInteger(parsed.created)) this.created ||= parsed.created as number;
    this.addUsage(parsed.usage ?? (isObject(parsed.x_groq) ? parsed.x_groq.usage : undefined));

    const choices = parsed.choices ?? [];
    if (!Array.isArray(choices)) return broken("the reply's choices are not a list");
    for (let at = 0; at < choices.length; at++) {
      const result = this.addChoice(choices[at], at, streamed);
      if (result) return result;
    }
    if (this.evidence !== undefined) {
      this.evidence += `\n${source}`;
      this.kept += source.length;
    }
    return undefined;
  }

  /** `closed` is whether the provider marked the end: with `[DONE]`, or by closing the JSON of a whole reply. */
  private end(closed: boolean, raw: string | undefined): ReadResult {
    const { request, model, judged, format } = this.options;
    const declared = declaredBy(request);
    const choices: Choice[] = [];
    let foreign: string | undefined;
    let doubt: ReadResult | undefined;
    for (const draft of this.choices) {
      if (!draft) continue;
      const choice = draft.toChoice(declared);
      if (!draft.finish && !closed) return broken('the stream ended in the middle of the reply');
      foreign ??= draft.foreign;
      // One choice's bad output counts for more than another's cut.
      if (judged && !foreign && doubt?.kind !== 'bad_output') {
        const finish = closed || !draft.ranOn || draft.finish === 'malformed' ? draft.finish : undefined;
        doubt = doubtOf(choice, finish, draft.finishWord, format) ?? doubt;
      }
      choices.push(choice);
    }
    if (choices.length === 0) return broken('the reply has no choices');
    if (doubt?.kind === 'bad_output') return { ...doubt, output: choices.map(textOf).join('\n\n') || raw };
    const stopped =
      doubt ?? uncheckable(foreign, raw, this.options, () => JSON.stringify(choices) + (this.evidence ?? ''));
    if (stopped) return stopped;
    if (judged && this.usage && reachedTokenLimit(this.options, this.usage, choices.length)) {
      for (const choice of choices)
        if (choice.finish !== 'content_filter' && !showsItsEnd(choice)) choice.finish = 'length';
    }
    const completion: Completion = {
      id: this.id || `chatcmpl-${randomUUID()}`,
      created: this.created || Math.floor(Date.now() / 1000),
      model: this.model || model.id,
      fingerprint: this.fingerprint || undefined,
      choices,
      usage: this.usage,
    };
    const asked = this.request.includeUsage || model.params.stream_options;
    if (this.usage && raw === undefined && !asked) completion.unaskedUsage = true;
    return { kind: 'reply', completion, raw };
  }

  private addUsage(usage: unknown): void {
    if (isObject(usage) && (!this.usage || usage.prompt_tokens)) this.usage = readUsage(usage);
  }

  /** An error beside or after such a finish only explains it, as OpenRouter's "Token limit reached" does. */
  private isExplained(choices: unknown): boolean {
    const given = Array.isArray(choices) ? choices.filter(isObject).map(readFinish) : [];
    return given.some(isSpoiled) || this.spoiled;
  }

  private addChoice(given: unknown, at: number, streamed: boolean): ReadResult | undefined {
    if (!isObject(given)) return broken('a choice is not an object');
    if (given.error && isProviderError(given) && !this.isExplained([given])) return { kind: 'error', body: given };
    const index = streamed ? (given.index ?? at) : at;
    if (typeof index !== 'number' || !Number.isInteger(index) || index < 0 || index >= MAX_CHOICES) {
      return broken(`a choice's index is not from 0 to ${MAX_CHOICES - 1}`, false);
    }
    const { delta, message, logprobs, finish_reason: reason } = given;
    const finish = readFinish(given);
    if (finish === 'aborted' && !this.spoiled)
      return broken(`the provider broke off the reply (${nameOf(reason).split(':', 1)[0]})`);
    // Moonshot puts a stream's usage here.
    this.addUsage(given.usage);

    this.choices[index] ??= new ChoiceAccumulator(this.request, () => this.soundFrame());
    const draft = this.choices[index];
    const { size: before, pieces } = draft;
    if (streamed && delta && !isObject(delta)) return broken('a delta is not an object');
    // Some streams repeat the message so far beside each delta, or at their end.
    if (isObject(delta) && (streamed || !isObject(message))) draft.addMessage(delta, true);
    else if (isObject(message) && before === 0) draft.addMessage(message, false);
    else if (!streamed && finish !== 'unknown' && !isSpoiled(finish)) return broken('a choice has no message');
    else if (isObject(message) && !this.options.relayed && draft.differsFrom(message)) {
      return broken("the stream's message differs from its text so far");
    }
    if (draft.size > before && draft.finish) draft.ranOn = true;
    this.size += draft.size - before;
    this.pieces += draft.pieces - pieces;
    if (this.pieces > MAX_PIECES) return TOO_MANY_PIECES;

    if (isObject(logprobs)) draft.addLogprobs(logprobs);
    // A later `stop` never hides how the reply really ended.
    if (finish && !isSpoiled(draft.finish) && (draft.finish !== 'unknown' || isSpoiled(finish))) {
      draft.finish = finish;
      draft.finishWord = nameOf(given.native_finish_reason ?? reason);
    }
    if (streamed && this.options.relayed) draft.forget();
    else if (streamed && draft.foreign) this.evidence ??= '';
    return undefined;
  }

  /** JSON.parse hides repeated keys and takes any depth. */
  private soundFrame(): boolean {
    if (this.sound === undefined) {
      const scan = scanJson(Buffer.from(this.source), { maxDepth: MAX_DEPTH, findDuplicates: true });
      this.sound = scan.kind === 'valid' && scan.duplicate === undefined;
      if (!this.options.relayed) this.kept += this.source.length;
    }
    return this.sound;
  }
}
