import { formatPointer } from '../../../contract/pointer.ts';
import { isObject } from '../../../json/object.ts';
import { Refusal } from '../api.ts';
import type { Shape } from './shape.ts';

/** What has been entered so far. A choice, a number and JSON are kept as their text; undefined is untouched. */
export type Draft = undefined | null | string | Draft[] | { [key: string]: Draft };

export const memberOf = (draft: Draft, key: string): Draft =>
  isObject(draft) && Object.hasOwn(draft, key) ? (draft as Record<string, Draft>)[key] : undefined;

/** The value that a draft stands for; undefined leaves it out. Nothing that carries a judgement has a default. */
export function answerOf(shape: Shape, draft: Draft, required = true, steps: string[] = []): unknown {
  if (draft === null) return null;
  const text = typeof draft === 'string' ? draft : '';
  switch (shape.kind) {
    case 'text':
      return text === '' && !required ? undefined : text;
    case 'number':
      return text === '' ? undefined : Number(text);
    case 'choice':
      return text === '' ? undefined : JSON.parse(text);
    case 'json':
      try {
        return text.trim() === '' ? undefined : JSON.parse(text);
      } catch (error) {
        const message = `This is not JSON: ${(error as Error).message}`;
        throw new Refusal(400, { message, violations: [{ code: 'not_json', message, pointer: formatPointer(steps) }] });
      }
    case 'list':
      return Array.isArray(draft)
        ? draft.map((each, index) => answerOf(shape.item(), each, true, [...steps, `${index}`]))
        : undefined;
    case 'object': {
      if (draft === undefined && (!required || shape.nullable)) return undefined;
      const entries = shape.members.map((member) => [
        member.key,
        answerOf(member.shape(), memberOf(draft, member.key), member.required, [...steps, member.key]),
      ]);
      return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
    }
  }
}

/** Fills in only the file's name, where the request gave one. */
export function firstDraft(shape: Shape, subject: string): Draft {
  if (shape.kind !== 'object' || !/^\S+\.\w+$/.test(subject)) return undefined;
  const file = shape.members.find(
    (each) => /^(?:path|file(?:_?name)?)$/i.test(each.key) && each.shape().kind === 'text',
  );
  return file && { [file.key]: subject };
}
