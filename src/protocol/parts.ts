import type { Choice, Part } from '../contract/types.ts';

/**
 * A choice's parts as they may be rendered. Their text is `content` and their calls are `toolCalls`, whatever a judge has
 * changed or removed since the reply was read.
 */
export function partsOf({ content, toolCalls, parts = [] }: Choice): Part[] {
  const text = content ?? '';
  const unchanged = parts.map((part) => (part.kind === 'text' ? part.text : '')).join('') === text;
  const lastText = parts.findLastIndex(({ kind }) => kind === 'text');
  const unplaced = new Set(toolCalls.map(({ id }) => id));
  const kept = parts.flatMap((part, index): Part[] => {
    if (part.kind === 'call') return unplaced.delete(part.id) ? [part] : [];
    if (part.kind !== 'text' || unchanged) return [part];
    return index === lastText && text ? [{ ...part, text }] : [];
  });
  if (text && lastText < 0) kept.push({ kind: 'text', text });
  return [...kept, ...[...unplaced].map((id): Part => ({ kind: 'call', id }))];
}
