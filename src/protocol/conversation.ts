import type { IncomingHttpHeaders } from 'node:http';
import { crc32 } from 'node:zlib';
import type { Choice } from '../contract/types.ts';
import { membersOf, objectsOf } from '../json/access.ts';
import { isObject, parseJson } from '../json/object.ts';
import { stringEnd } from '../json/string-end.ts';
import { messageText } from './content.ts';
import { textMark } from './text-mark.ts';
import type { Body, Completion, ModelRequest } from './types.ts';

// A conversation is followed by marks. A reply has some, and the next turn, which quotes that reply, has one of them.

/** A longer message is compared by the bytes of its long strings, so that it need not be decoded. */
const DECODED_BYTES = 8192;
/** No shorter string is compared, so that a `cache_control` may come and go. */
const LONG_STRING_BYTES = 14;
const NAME_BYTES = 1024;
const QUOTE = 0x22;
const SESSION_HEADERS = [
  'thread-id',
  'session-id',
  'session_id',
  'x-claude-code-session-id',
  'x-session-affinity',
  'x-session-id',
];
/** Some servers only number their calls, as in `call_1` or `functions.read:0`. */
const RANDOM_ID = /^(?=.*\d).*[A-Za-z\d]{12}/;
/** What the gateway gives a call that came with no id. A client that gets the provider's own bytes makes up another. */
const MADE_UP_ID = /^(?:call|toolu)_[\da-f]{8}-/;
/** Quotes inside a string are escaped, so these match only a request's own structure. */
const BY_MODEL = ['"assistant"', '_call"', '"item_reference"', '"compaction"'].map((word) => Buffer.from(word));
/** Items that a provider puts among the model's own. */
const BY_PROVIDER = /"type"\s*:\s*"(?:reasoning|mcp_list_tools|mcp_approval_request)"|"execution"\s*:\s*"server"/;
/** How far from an item's start or end its type is looked for. */
const EDGE_BYTES = 256;
const EARLIER_TURNS = 4;
const MODEL_BOUND =
  /"(?:encrypted_content|signature|thought_signature)"\s*:\s*"[^"]|"type"\s*:\s*"(?:item_reference|reasoning|reasoning\.encrypted|redacted_thinking)"|"id"\s*:\s*"[\w-]{1,64}__thought__/;

const turnsOf = (request: ModelRequest): Buffer[] =>
  request.items(request.protocol.name === 'responses' ? 'input' : 'messages');
const textOr = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);

function longStringsChecksum(turn: Buffer): number {
  const view = new DataView(turn.buffer, turn.byteOffset, turn.length);
  let sum = 0;
  for (let start = turn.indexOf(QUOTE) + 1; start > 0; ) {
    const end = stringEnd(view, start, turn.length);
    if (end - start >= LONG_STRING_BYTES) sum = crc32(turn.subarray(start, end), sum);
    start = turn.indexOf(QUOTE, end + 1) + 1;
  }
  return sum;
}

function checksum(turn: Buffer | undefined): number {
  if (!turn) return 0;
  if (turn.length > DECODED_BYTES) return longStringsChecksum(turn);
  const message = parseJson(turn.toString());
  return crc32(textOr(message) ?? (messageText(message) || turn));
}

function firstQuestion(request: ModelRequest): Buffer | undefined {
  const turns = turnsOf(request);
  return turns.find((turn) => turn.includes('"user"')) ?? turns[0];
}

/** Tells conversations with different first questions apart. */
export const openingOf = (request: ModelRequest): number => checksum(firstQuestion(request));

/** A mark that other conversations may share counts only with the same first question, and in answer to the same one. */
function contextOf(request: ModelRequest, question: Buffer | undefined): string {
  const first = firstQuestion(request);
  const opening = checksum(first);
  return `${opening} ${first?.byteOffset === question?.byteOffset ? opening : checksum(question)}`;
}

/** The ids by which a Responses request names a history that the provider keeps. */
function storedHistory(request: ModelRequest): string | undefined {
  const named = request.field('previous_response_id', NAME_BYTES) ?? request.field('conversation', NAME_BYTES);
  return textOr(isObject(named) ? named.id : named);
}

function modelTurn(turn: Buffer): Body | undefined {
  const item = BY_MODEL.some((word) => turn.includes(word)) && parseJson(turn.toString());
  if (!isObject(item)) return undefined;
  return item.role === 'assistant' || /_call$|^item_reference$|^compaction$/.test(String(item.type)) ? item : undefined;
}

function isByProvider(turn: Buffer): boolean {
  const end = turn.toString('latin1', Math.max(0, turn.length - EDGE_BYTES));
  return BY_PROVIDER.test(turn.toString('latin1', 0, EDGE_BYTES) + end);
}

/** One of the model's turns, which may be several messages and items. */
interface Run {
  items: Body[];
  /** The index of the message that it answers; -1 if the history starts with it. */
  after: number;
}

/** The model's last turn that ends at or before `from`. It decodes little besides that turn. */
function runBefore(turns: Buffer[], from: number): Run | undefined {
  const items: Body[] = [];
  let at = from;
  for (; at >= 0; at--) {
    const turn = turns[at] as Buffer;
    const item = modelTurn(turn);
    if (item) items.unshift(item);
    else if (items.length > 0 && !isByProvider(turn)) break;
  }
  return items.length > 0 ? { items, after: at } : undefined;
}

function callsOf({ items }: Run): { id: string | undefined; name: unknown }[] {
  return items.flatMap((item) => {
    const blocks = objectsOf(item.content).filter(({ type }) => type === 'tool_use');
    const calls = [...objectsOf(item.tool_calls), ...blocks];
    if (item.function_call) calls.push({ function: item.function_call });
    if (item.call_id && item.execution !== 'server') calls.push({ id: item.call_id, name: item.name ?? item.type });
    return calls.slice(-2).map((call) => ({ id: textOr(call.id), name: call.name ?? membersOf(call.function).name }));
  });
}

const isRandom = (id: string | undefined): id is string => id !== undefined && RANDOM_ID.test(id);
const callMark = (context: string, name: unknown): string => `${context} calls ${textOr(name)}`;

function sharedMark(request: ModelRequest, run: Run, turns: Buffer[]): string {
  const context = contextOf(request, turns[run.after]);
  const call = callsOf(run).at(-1);
  return call ? callMark(context, call.name) : `${context} ${textMark(run.items.map(messageText).join(''))}`;
}

export interface LastTurn {
  marks: string[];
  /** It is an agent's step or a stored history, and so cannot be an example in a prompt. */
  certain: boolean;
  /** For when no model gave those marks: the client renamed the call or added one of its own, or a person answered. */
  otherMarks(): string[];
}

/** The model's last turn in a request's history; undefined for a first turn. */
export function lastTurnOf(request: ModelRequest): LastTurn | undefined {
  const stored = storedHistory(request);
  if (stored) return { marks: [stored], certain: true, otherMarks: () => [] };
  const turns = turnsOf(request);
  // The last message is the question, or the start of an answer.
  const run = runBefore(turns, turns.length - 2);
  if (!run) return undefined;
  const call = callsOf(run).at(-1);
  const reference = textOr(run.items.findLast(({ type }) => type === 'item_reference' || type === 'compaction')?.id);
  const certain = Boolean(call ?? reference);
  // A greeting that answers nothing is the client's own.
  if (run.after < 0 && !certain) return undefined;
  const mark = isRandom(call?.id) ? call.id : sharedMark(request, run, turns);
  const otherMarks = (): string[] => {
    if (!certain && !request.offersTools()) return [];
    const marks: string[] = [];
    let earlier: Run | undefined = run;
    for (let count = 0; earlier && count <= EARLIER_TURNS; count++) {
      const ids = callsOf(earlier).map(({ id }) => id);
      marks.push(...ids.filter(isRandom).slice(-2));
      if (ids.length > 0) marks.push(sharedMark(request, earlier, turns));
      earlier = runBefore(turns, earlier.after);
    }
    return marks.filter((other) => other !== mark);
  };
  return { marks: reference ? [reference, mark] : [mark], certain, otherMarks };
}

function choiceMarks({ toolCalls, content, parts = [] }: Choice, context: () => string): string[] {
  const call = toolCalls.at(-1);
  if (call && isRandom(call.id) && !MADE_UP_ID.test(call.id)) return [call.id];
  if (call) return [callMark(context(), call.function.name), ...[call.id].filter(isRandom)];
  // A client may or may not get the remarks before an answer.
  const texts = [content ?? ''];
  if (parts.some(({ kind }) => kind === 'aside'))
    texts.push(parts.map((part) => ('text' in part ? part.text : '')).join(''));
  return texts.map((text) => `${context()} ${textMark(text)}`);
}

/** What the next turn may show of this reply. */
export function marksOf(request: ModelRequest, { id, choices }: Completion): string[] {
  let context: string | undefined;
  const contextOnce = (): string => (context ??= contextOf(request, turnsOf(request).at(-1)));
  const marks = choices.flatMap((choice) => choiceMarks(choice, contextOnce));
  if (request.protocol.name !== 'responses') return marks;
  const parts = choices[0]?.parts ?? [];
  const compaction = textOr(parts.findLast(({ wire }) => wire?.type === 'compaction')?.wire?.id);
  const conversation = request.field('previous_response_id') ? undefined : storedHistory(request);
  const stored = request.field('store') === false ? [] : [id, textOr(parts.at(-1)?.wire?.id), conversation];
  return [...marks, compaction, ...stored].filter((mark) => mark !== undefined);
}

/** Whether a request goes on with its task from a history that it may not show: one that the provider keeps, or has compacted. */
export function continuesUnseen(request: ModelRequest): boolean {
  if (request.protocol.name !== 'responses') return false;
  const last = parseJson(turnsOf(request).at(-1)?.toString() ?? '');
  return typeof last !== 'string' && membersOf(last).role !== 'user';
}

/** Whether another model could take this turn: its history holds nothing that only its own model can read. */
export function isPortable(request: ModelRequest): boolean {
  return !storedHistory(request) && !MODEL_BOUND.test(request.bytes.toString('latin1'));
}

/** The client's own name for a conversation. */
export function sessionOf(headers: IncomingHttpHeaders): string | undefined {
  return textOr(SESSION_HEADERS.map((name) => headers[name]).find(Boolean));
}

/** An agent names each conversation with it, but a batch job gives all its requests the same one. */
export function cacheKeyOf(request: ModelRequest): string | undefined {
  return textOr(request.field('prompt_cache_key', NAME_BYTES));
}
