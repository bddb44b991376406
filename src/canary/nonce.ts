import { hash } from 'node:crypto';
import { isObject } from '../json/object.ts';

type Body = Record<string, unknown>;

const BLANKS = 12;

function appended(message: Body, text: string): Body {
  const { content } = message;
  if (!Array.isArray(content)) return { ...message, content: `${content ?? ''}${text}` };
  const last = content.findLastIndex((part) => isObject(part) && typeof part.text === 'string');
  if (last < 0) return { ...message, content: [...content, { type: 'text', text }] };
  return { ...message, content: content.with(last, { ...content[last], text: content[last].text + text }) };
}

/**
 * The same question in bytes that no response cache has seen. Some caches trim messages and some skip the system message,
 * so that one gains a line and the last user message gains blanks. With no system message, the user message has the line.
 */
export function withNonce(body: Body, seed: string): Body {
  const bytes = hash('sha256', seed, 'buffer');
  const line = `\n\nRequest id: ${bytes.toString('hex', BLANKS, BLANKS + 6)}`;
  const blanks = `\n${[...bytes.subarray(0, BLANKS)].map((byte) => (byte % 2 ? ' ' : '\n')).join('')}`;
  const messages = body.messages as unknown[];
  const roles = messages.map((message) => isObject(message) && message.role);
  const system = roles.findIndex((role) => role === 'system' || role === 'developer');
  const user = roles.lastIndexOf('user');
  return {
    ...body,
    messages: messages.map((message, index) => {
      if (index === system) return appended(message as Body, line);
      return index === user ? appended(message as Body, system < 0 ? line : blanks) : message;
    }),
  };
}
