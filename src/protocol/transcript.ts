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

/** Responses has items that are no messages, such as a call or its `output`. Their type stands for a role. */
function readItem(item: unknown): Transcript['turns'][number] {
  if (typeof item === 'string') return { role: 'user', text: item };
  if (!isObject(item)) return readTurn(item);
  const { type, output, ...rest } = item;
  return readTurn({ role: type, content: output, ...rest });
}

/** Told from the body's shape, which differs in each API. */
export function transcriptOf(body: unknown): Transcript {
  const { messages, ...fields } = isObject(body) ? body : {};
  if (messages !== undefined) {
    const { system, ...rest } = fields;
    const first = system ? [{ role: 'system', content: system }] : [];
    return { turns: [first, messages ?? []].flat().map(readTurn), rest };
  }
  const { instructions, input, ...rest } = fields;
  const first = instructions ? [{ role: 'instructions', content: instructions }] : [];
  return { turns: [first, input ?? []].flat().map(readItem), rest };
}
