import type { Choice, Part, ToolCall } from './types.ts';

// What a client sees of a choice whose payload has passed.

/** The choice without text that no contract judged, and without its reasoning unless the client has to send that back. */
function stripped(choice: Choice, keepsReasoning: () => boolean): Choice {
  if (!choice.reasoning && !choice.parts) return choice;
  const { reasoning, parts, ...bare } = choice;
  const keeps = keepsReasoning();
  const shown = (part: Part): Part[] => {
    if (part.kind === 'opaque' && !keeps) return part.sealed ? [{ kind: 'opaque', wire: part.sealed }] : [];
    return part.kind === 'aside' ? [] : [part];
  };
  return { ...bare, ...(keeps && reasoning && { reasoning }), ...(parts && { parts: parts.flatMap(shown) }) };
}

/** Some clients read only a message's first text, or only the last message, so an answer in pieces goes out as one unless a piece has citations. */
function inOnePiece(choice: Choice): Choice {
  const { parts = [], content } = choice;
  const texts = parts.filter((part) => part.kind === 'text');
  if (texts.length < 2) return choice;
  const cited = texts.some((part) => part.cited);
  const last = texts.findLast(({ text }) => text !== '');
  const joined = (part: Part): Part[] => {
    if (part.kind !== 'text') return [part];
    if (cited) return part.text === '' ? [] : [part];
    return part === last ? [{ ...part, text: content ?? '' }] : [];
  };
  return { ...choice, parts: parts.flatMap(joined) };
}

/** A final message with `content` in place of its own, of which `text` was the validated part. */
export function shownMessage(choice: Choice, text: string, content: string, keepsReasoning: () => boolean): Choice {
  const shown = inOnePiece(stripped(choice, keepsReasoning));
  const written = choice.content ?? '';
  if (content === written) return shown;
  // The log probabilities spell out the wrappers too, such as a draft in the think block.
  const logprobs = text === written.trim() ? choice.logprobs : undefined;
  return { ...shown, content, logprobs, ...(choice.annotations && { unwrapped: written.lastIndexOf(text) }) };
}

/** Calls without the prose beside them. The provider refuses their results unless their reasoning comes back too. */
export function shownCalls({ finish, reasoning, parts }: Choice, toolCalls: ToolCall[]): Choice {
  const calls: Choice = { content: null, toolCalls, refusal: null, finish };
  if (reasoning) calls.reasoning = reasoning;
  if (parts) calls.parts = parts.filter(({ kind }) => kind === 'call' || kind === 'opaque');
  return calls;
}
