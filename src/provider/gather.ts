import { randomUUID } from 'node:crypto';
import { isObject } from '../json/object.ts';
import { scanJson } from '../json/scan.ts';
import { classify } from './classify.ts';
import { isComplaint, readComplaint } from './complaint.ts';
import { Draft } from './draft.ts';
import { broken, type Ending, fault } from './faults.ts';
import { readFinish, showsItsEnd } from './finish.ts';
import { type Headers, retryAfterMs } from './retry-after.ts';
import type { Call, Usage } from './types.ts';
import { droppedPrompt, readUsage } from './usage.ts';

const MAX_CHOICES = 128;
/** Of a value that is passed on as it is. A deeper one could overflow the stack when it is written out. */
const MAX_DEPTH = 64;
const NAME_CHARS = 256;
const ABORTS = new Set<unknown>(['abort', 'error', 'insufficient_system_resource']);

const name = (given: unknown): string => (typeof given === 'string' ? given.slice(0, NAME_CHARS) : '');

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * Builds a completion from a whole reply or from a stream's chunks, by the same rules. It keeps every choice that comes,
 * whatever `n` asked: many providers ignore `n`, and an extra choice may be the one that says "critical".
 */
export class Gatherer {
  /** Bytes of output so far. It grows with every token, and with nothing else. */
  size = 0;
  /** Bytes of the frames that structured values, such as logprobs, are kept from. */
  kept = 0;
  private id = '';
  private model = '';
  private fingerprint = '';
  private created = 0;
  private usage: Usage | undefined = undefined;
  private readonly drafts: Draft[] = [];
  /** A stream's frames from the first with a part that has no normalised form, so that a person can read that part. */
  private evidence: string | undefined = undefined;
  private source = '';
  private sound: boolean | undefined = undefined;
  private readonly call: Call;
  private readonly headers: Headers;

  constructor(call: Call, headers: Headers) {
    this.call = call;
    this.headers = headers;
  }

  /** Classifies an error, given as JSON or else as text. */
  complain(body: unknown, status = 200): Ending {
    return classify(readComplaint(status, body, this.call.model.provider), retryAfterMs(this.headers, Date.now()));
  }

  /** Takes a whole reply or one chunk, and the text that it was parsed from. Gives an ending if that ends the call. */
  add(parsed: unknown, source: string, streamed: boolean): Ending | undefined {
    if (Array.isArray(parsed) && isObject(parsed[0]) && isComplaint(parsed[0])) return this.complain(parsed);
    if (!isObject(parsed)) return broken(`${streamed ? 'a frame of the stream' : 'the reply'} is not a JSON object`);
    if (isComplaint(parsed)) return this.complain(parsed);
    this.source = source;
    this.sound = undefined;
    // Azure's first chunk has all of these empty.
    this.id ||= name(parsed.id);
    this.model ||= name(parsed.model);
    this.fingerprint ||= name(parsed.system_fingerprint);
    if (Number.isSafeInteger(parsed.created)) this.created ||= parsed.created as number;
    const usage = parsed.usage ?? (isObject(parsed.x_groq) ? parsed.x_groq.usage : undefined);
    if (isObject(usage) && (!this.usage || usage.prompt_tokens)) this.usage = readUsage(usage);

    const choices = parsed.choices ?? [];
    if (!Array.isArray(choices)) return broken("the reply's choices are not a list");
    for (let at = 0; at < choices.length; at++) {
      const ending = this.addChoice(choices[at], at, streamed);
      if (ending) return ending;
    }
    if (this.evidence !== undefined) {
      this.evidence += `\n${source}`;
      this.kept += source.length;
    }
    return undefined;
  }

  /** `closed` is whether the provider marked the end: with `[DONE]`, or by closing the JSON of a whole reply. */
  end(closed: boolean, raw: string | undefined): Ending {
    const { request, model, relay } = this.call;
    const judged = !this.call.unjudged && !relay;
    const choices = [];
    let foreign: string | undefined;
    for (const draft of this.drafts) {
      if (!draft) continue;
      const choice = draft.toChoice();
      if (!draft.finish && !closed) return broken('the stream ended in the middle of the reply');
      const marked = draft.finish && (closed || !draft.ranOn);
      foreign ??= draft.foreign;
      if (judged && !marked && !foreign && !showsItsEnd(choice)) return broken('the reply stops short of its end');
      choices.push(choice);
    }
    if (choices.length === 0) return broken('the reply has no choices');
    // Without a contract such a part can pass, but only in the provider's own words.
    if (foreign && (judged || !(request.stream ? relay && raw === undefined : raw))) {
      const output = raw ?? JSON.stringify(choices) + (this.evidence ?? '');
      return { kind: 'bad_output', detail: `The reply holds ${foreign}, which cannot be checked.`, output };
    }
    if (droppedPrompt(this.usage, request)) {
      return fault('too_long', `the model read only ${this.usage?.prompt_tokens} tokens of a longer prompt`);
    }
    const completion = {
      id: this.id || `chatcmpl-${randomUUID()}`,
      created: this.created || Math.floor(Date.now() / 1000),
      model: this.model || model.id,
      fingerprint: this.fingerprint || undefined,
      choices,
      usage: this.usage,
    };
    return { kind: 'reply', completion, raw };
  }

  private addChoice(given: unknown, at: number, streamed: boolean): Ending | undefined {
    if (!isObject(given)) return broken('a choice is not an object');
    if (given.error && isComplaint(given)) return this.complain(given);
    const index = streamed ? (given.index ?? at) : at;
    if (typeof index !== 'number' || !Number.isInteger(index) || index < 0 || index >= MAX_CHOICES) {
      return fault('bad_response', `a choice's index is not from 0 to ${MAX_CHOICES - 1}`);
    }
    const { delta, message, logprobs, finish_reason: reason } = given;
    const finish = readFinish(reason);
    if (reason && !finish) {
      if (ABORTS.has(reason)) return broken(`the provider broke off the reply (${reason})`);
      return fault('bad_response', 'the reply has an unknown finish reason', { detail: name(reason) });
    }

    this.drafts[index] ??= new Draft(() => this.soundFrame());
    const draft = this.drafts[index];
    const before = draft.size;
    if (streamed && delta && !isObject(delta)) return broken('a delta is not an object');
    // Some streams repeat the message so far beside each delta, or at their end.
    if (isObject(delta) && (streamed || !isObject(message))) draft.addMessage(delta, true);
    else if (isObject(message) && before === 0) draft.addMessage(message, false);
    else if (!streamed && finish !== 'content_filter') return broken('a choice has no message');
    else if (isObject(message) && !this.call.relay && draft.differsFrom(message)) {
      return broken("the stream's message differs from its text so far");
    }
    if (draft.size > before && draft.finish) draft.ranOn = true;
    this.size += draft.size - before;

    if (isObject(logprobs)) draft.addLogprobs(logprobs);
    // A later `stop` never hides that the reply was cut or filtered.
    if (finish && draft.finish !== 'length' && draft.finish !== 'content_filter') draft.finish = finish;
    if (streamed && this.call.relay) draft.forget();
    else if (streamed && draft.foreign) this.evidence ??= '';
    return undefined;
  }

  /** JSON.parse hides repeated keys and takes any depth. */
  private soundFrame(): boolean {
    if (this.sound === undefined) {
      const scan = scanJson(Buffer.from(this.source), { maxDepth: MAX_DEPTH, findDuplicates: true });
      this.sound = scan.kind === 'valid' && scan.duplicate === undefined;
      if (!this.call.relay) this.kept += this.source.length;
    }
    return this.sound;
  }
}
