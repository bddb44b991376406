import { asList } from '../json/access.ts';
import { isObject } from '../json/object.ts';
import type { Body } from './types.ts';

// In every API, a message's content is a string or a list of parts, of which those with a `text` are text.

export function partText(part: unknown): string | undefined {
  const text = isObject(part) ? part.text : part;
  return typeof text === 'string' ? text : undefined;
}

export const textsOf = (content: unknown): string[] =>
  asList(content)
    .map(partText)
    .filter((text) => text !== undefined);

/** The text of a request's message: its string content, or its text parts joined by newlines. Any other shape has none. */
export function messageText(message: unknown): string {
  return isObject(message) ? textsOf(message.content).join('\n') : '';
}

/** The message with more text at the end of its content. */
export function withText(message: Body, text: string): Body {
  const { content } = message;
  if (!Array.isArray(content)) return { ...message, content: `${content ?? ''}${text}` };
  const last = content.findLastIndex((part) => isObject(part) && typeof part.text === 'string');
  if (last < 0) return { ...message, content: [...content, { type: 'text', text }] };
  return { ...message, content: content.with(last, { ...content[last], text: content[last].text + text }) };
}
