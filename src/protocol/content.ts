import { isObject } from '../json/object.ts';

function partText(part: unknown): string[] {
  const text = isObject(part) ? part.text : part;
  return typeof text === 'string' ? [text] : [];
}

/** The text of a request's message: its string content, or its text parts joined by newlines. Any other shape has none. */
export function messageText(message: unknown): string {
  if (!isObject(message)) return '';
  const { content } = message;
  return (Array.isArray(content) ? content.flatMap(partText) : partText(content)).join('\n');
}
