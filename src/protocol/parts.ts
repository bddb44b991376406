import type { Choice, Part, ToolCall } from '../contract/types.ts';

export type RenderedPart = Exclude<Part, { kind: 'call' }> | (Extract<Part, { kind: 'call' }> & { call: ToolCall });

/** Some servers give several calls one id, so an id has a list of them, last first. */
function callsById(toolCalls: readonly ToolCall[]): Map<string, ToolCall[]> {
  const byId = new Map<string, ToolCall[]>(toolCalls.map(({ id }) => [id, []]));
  for (const call of toolCalls.toReversed()) byId.get(call.id)?.push(call);
  return byId;
}

/**
 * A choice's parts as they may be rendered. Their text is `content` and their calls are `toolCalls`, whatever a judge has
 * changed or removed since the reply was read.
 */
export function partsOf({ content, toolCalls, parts = [] }: Choice): RenderedPart[] {
  const text = content ?? '';
  const unchanged = parts.map((part) => (part.kind === 'text' ? part.text : '')).join('') === text;
  const lastText = parts.findLastIndex(({ kind }) => kind === 'text');
  const unplaced = callsById(toolCalls);
  const kept = parts.flatMap((part, index): RenderedPart[] => {
    if (part.kind === 'call') {
      const call = unplaced.get(part.id)?.pop();
      return call ? [{ ...part, call }] : [];
    }
    if (part.kind !== 'text' || unchanged) return [part];
    return index === lastText && text ? [{ ...part, text }] : [];
  });
  if (text && lastText < 0) kept.push({ kind: 'text', text });
  const rest = [...unplaced.values()].flatMap((calls) => calls.reverse());
  return [...kept, ...rest.map((call): RenderedPart => ({ kind: 'call', id: call.id, call }))];
}
