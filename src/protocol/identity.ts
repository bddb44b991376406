import { isUtf8 } from 'node:buffer';
import { asList, objectsOf } from '../json/access.ts';
import { isObject } from '../json/object.ts';
import type { Member } from '../json/scan.ts';
import { chatIdentity } from './chat/identity.ts';
import { offersOtherTools } from './declared.ts';
import type { IdentityRules } from './identity-rules.ts';
import { messagesIdentity } from './messages/identity.ts';
import { responsesIdentity } from './responses/identity.ts';
import { HEAD_BYTES, runDetails, withoutRunDetails } from './run-details.ts';
import type { ApiName, Body, ModelRequest } from './types.ts';

const RULES: Record<ApiName, IdentityRules> = {
  chat: chatIdentity,
  responses: responsesIdentity,
  messages: messagesIdentity,
};

/** The route picks the model, and a reply is the same streamed or whole. */
const IGNORED_IN_ALL = ['model', 'stream', 'stream_options'];

/** The request's fields, besides its conversation, that can change a reply. */
export function decisiveFields({ protocol, members }: ModelRequest): Member[] {
  const { ignored, conversation } = RULES[protocol.name];
  return members.filter(({ key }) => key !== conversation && !IGNORED_IN_ALL.includes(key) && !ignored.includes(key));
}

/** Views of the conversation's JSON, without what a bot changes on each run. Nothing is decoded but its first few bytes. */
export function conversationPieces({ protocol, members, bytes }: ModelRequest, folder?: string): Buffer[] {
  const rules = RULES[protocol.name];
  const member = members.find(({ key }) => key === rules.conversation);
  if (!member) return [];
  const first = members.find(({ key }) => key === rules.system) ?? member;
  const head = bytes.toString('latin1', first.start, Math.min(first.start + HEAD_BYTES, first.end));
  const conversation = bytes.subarray(member.start, member.end);
  const left = runDetails(head, conversation, folder);
  if (left.length === 0) return [conversation];
  const pieces = left.map(({ start }, index) => conversation.subarray(left[index - 1]?.end ?? 0, start));
  return [...pieces, conversation.subarray(left.at(-1)?.end)];
}

/** The end of `"url"` and of `"file_url"`. In a message's text, that quote would be escaped. */
const URL_KEY = Buffer.from('url"');

/** Whether the model has any way to read what the request does not hold. `payload` is the tool that it answers with. */
export function readsElsewhere(request: ModelRequest, payload: string | undefined): boolean {
  const { fetchedBy, isLink, conversation } = RULES[request.protocol.name];
  if (fetchedBy.some((key) => request.field(key)) || offersOtherTools(request, payload)) return true;
  if (!request.bytes.includes(URL_KEY)) return false;
  return objectsOf(request.field(conversation)).some(({ content }) => objectsOf(content).some(isLink));
}

/** An agent's conversation, as far as its first step. */
export interface Opening {
  /** The same in each turn of a run, and in each run of the same task. Undefined if the request does not hold it. */
  task: string | undefined;
  /** Whether the agent has yet to read anything. */
  isFirstTurn: boolean;
}

/** Agents move their cache marks from turn to turn, and write a message as a string once it has none. */
function plainContent(content: unknown, folder: string | undefined): unknown[] {
  return asList(content).map((part) => {
    const text = isObject(part) ? part.text : part;
    if (typeof text === 'string') return withoutRunDetails(text, folder);
    return isObject(part) ? { ...part, cache_control: undefined } : part;
  });
}

/** Codex gives each message a new id on each run. Any other item's id may be all that says what it holds. */
function plainItem(item: unknown, folder: string | undefined): unknown {
  if (!isObject(item) || item.role === undefined) return item;
  return { ...item, id: undefined, content: plainContent(item.content, folder) };
}

/**
 * How many items come before the agent's present work, or all of them while no tool has given it anything. A prompt
 * after a reply sets a new task, and one among a tool's results does not.
 */
function taskLength(items: unknown[], rules: IdentityRules): number {
  let workFrom: number | undefined;
  let hasRead = false;
  let replied = false;
  items.forEach((item, index) => {
    const kind = isObject(item) ? rules.kindOf(item) : 'prompt';
    if (kind !== 'prompt') {
      workFrom ??= index;
      hasRead ||= kind === 'result';
    } else if (replied || !hasRead) {
      workFrom = undefined;
      hasRead = false;
    }
    replied = kind === 'reply';
  });
  return (hasRead ? workFrom : undefined) ?? items.length;
}

/** Each once, or a key that is repeated would have its value decoded each time. */
const keysOf = (members: Member[]): string[] => [...new Set(members.map(({ key }) => key))];

/** Decodes the whole request. `folder` is the checkout, if the client named it. */
export function openingOfAgent(request: ModelRequest, folder: string | undefined): Opening {
  const rules = RULES[request.protocol.name];
  const items = asList(request.field(rules.conversation) ?? []);
  const length = taskLength(items, rules);
  const isFirstTurn = length === items.length;
  // Decoding would make two different broken characters the same.
  if (!isUtf8(request.bytes) || rules.continuedBy.some((key) => request.field(key)))
    return { task: undefined, isFirstTurn };
  const fields: Body = Object.fromEntries(keysOf(decisiveFields(request)).map((key) => [key, request.field(key)]));
  if (rules.system) fields[rules.system] = plainContent(fields[rules.system], folder);
  const opening = items.slice(0, length).map((item) => plainItem(item, folder));
  return { task: JSON.stringify([fields, opening]), isFirstTurn };
}

/** What a request asks, whatever its settings: a client's own retry of it asks the same. Decodes the whole request. */
export function questionOf(request: ModelRequest): string {
  const { name, settings } = request.protocol;
  const fields = decisiveFields(request).filter(({ key }) => !settings.has(key));
  return JSON.stringify([RULES[name].conversation, ...keysOf(fields)].map((key) => request.field(key)));
}
