import { isObject } from '../json/object.ts';
import { partText } from './content.ts';

/** A request for a person to read. */
export interface Transcript {
  turns: { role: string; text: string }[];
  /** Its other fields. */
  rest: Record<string, unknown>;
}

export const written = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value, null, 2));

/** A message for a person: its text, and whatever else it holds as JSON. */
function readTurn(message: unknown): Transcript['turns'][number] {
  if (!isObject(message)) return { role: 'unknown', text: written(message) };
  const { role = 'unknown', content, ...rest } = message;
  const parts = [content ?? []].flat().map((part) => partText(part) ?? part);
  if (Object.keys(rest).length > 0) parts.push(rest);
  return { role: written(role).slice(0, 40), text: parts.map(written).join('\n') };
}

export function transcriptOf(body: unknown): Transcript {
  const { messages, ...rest } = isObject(body) ? body : {};
  return { turns: [messages ?? []].flat().map(readTurn), rest };
}
