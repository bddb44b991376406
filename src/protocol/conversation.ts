import type { IncomingHttpHeaders } from 'node:http';
import { crc32 } from 'node:zlib';
import type { Choice } from '../contract/types.ts';
import { isObject, parseJson } from '../json/object.ts';
import { messageText } from './content.ts';
import type { Body, Completion, ModelRequest } from './types.ts';

// A conversation is followed by marks. A reply has some, and the next turn, which quotes that reply, has one of them.

/** How much of a reply's text is its mark. A reader of a live stream keeps at least this much. */
export const MARK_CHARS = 200;
/** A longer message is compared as bytes, which is fast but misses one that the client has written out differently. */
const DECODED_BYTES = 8192;
const NAME_BYTES = 1024;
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
/** Quotes inside a string are escaped, so these match only a request's own structure. */
const BY_MODEL = ['"assistant"', '_call"', '"item_reference"', '"compaction"'].map((word) => Buffer.from(word));
const MODEL_BOUND =
  /"(?:encrypted_content|signature|thought_signature)"\s*:\s*"[^"]|"type"\s*:\s*"(?:item_reference|reasoning|reasoning\.encrypted|redacted_thinking)"|"id"\s*:\s*"[\w-]{1,64}__thought__/;

const turnsOf = (request: ModelRequest): Buffer[] =>
  request.items(request.protocol.name === 'responses' ? 'input' : 'messages');
const textOr = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);
const textMark = (text: string): string => text.trim().slice(0, MARK_CHARS).trim();

function checksum(turn: Buffer | undefined): number {
  if (!turn || turn.length > DECODED_BYTES) return crc32(turn ?? '');
  const message = parseJson(turn.toString());
  return crc32(textOr(message) ?? (messageText(message) || turn));
}

/** Tells conversations with different first questions apart. */
export function openingOf(request: ModelRequest): number {
  const turns = turnsOf(request);
  return checksum(turns.find((turn) => turn.includes('"user"')) ?? turns[0]);
}

/** A mark that other conversations may share counts only with the same first question, and in answer to the same one. */
const inContext = (mark: string, request: ModelRequest, question: Buffer | undefined): string =>
  `${openingOf(request)} ${checksum(question)} ${mark}`;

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

function callIdOf(item: Body): string | undefined {
  const blocks = [item.content].flat().filter((block) => isObject(block) && block.type === 'tool_use');
  const call = [item.tool_calls ?? [], blocks].flat().at(-1);
  return textOr(isObject(call) ? call.id : item.call_id);
}

export interface LastTurn {
  marks: string[];
  /** It is an agent's step or a stored history, and so cannot be an example in a prompt. */
  certain: boolean;
}

/** The model's last turn in a request's history; undefined for a first turn. It decodes little besides that turn. */
export function lastTurnOf(request: ModelRequest): LastTurn | undefined {
  const stored = storedHistory(request);
  if (stored) return { marks: [stored], certain: true };
  const turns = turnsOf(request);
  const run: Body[] = [];
  // The last message is the question, or the start of an answer. The first answers nothing.
  let at = turns.length - 2;
  for (; at > 0; at--) {
    const turn = turns[at] as Buffer;
    const item = modelTurn(turn);
    if (item) run.unshift(item);
    else if (run.length > 0 && !isReasoning(turn)) break;
  }
  if (run.length === 0) return undefined;
  const callId = run.map(callIdOf).findLast(Boolean);
  const reference = textOr(run.findLast(({ type }) => type === 'item_reference' || type === 'compaction')?.id);
  const said = callId ?? textMark(run.map(messageText).join(''));
  const mark = callId && RANDOM_ID.test(callId) ? callId : inContext(said, request, turns[at]);
  return { marks: reference ? [reference, mark] : [mark], certain: Boolean(callId ?? reference) };
}

function isReasoning(turn: Buffer): boolean {
  return /"type"\s*:\s*"reasoning"/.test(
    turn.toString('latin1', 0, 256) + turn.toString('latin1', Math.max(0, turn.length - 256)),
  );
}

function markOf(request: ModelRequest, { toolCalls, content }: Choice): string {
  const callId = toolCalls.at(-1)?.id;
  if (callId && RANDOM_ID.test(callId)) return callId;
  return inContext(callId ?? textMark(content ?? ''), request, turnsOf(request).at(-1));
}

/** What the next turn may show of this reply. */
export function marksOf(request: ModelRequest, { id, choices }: Completion): string[] {
  const marks = choices.map((choice) => markOf(request, choice));
  if (request.protocol.name !== 'responses' || request.field('store') === false) return marks;
  const lastItem = textOr(choices[0]?.parts?.at(-1)?.wire?.id);
  const conversation = request.field('previous_response_id') ? undefined : storedHistory(request);
  return [...marks, id, lastItem, conversation].filter((mark) => mark !== undefined);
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
