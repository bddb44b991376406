import { readJson } from './read-json.ts';
import type { Contract, Violation } from './types.ts';
import { violation } from './violations.ts';

type Format = Contract['format'];

type Unwrapped = { kind: 'text'; text: string; fenced: boolean } | { kind: 'violation'; violation: Violation };

/** Openers that were in the prompt, so that the reply holds only what closes them. */
interface Opened {
  think: boolean;
  fence: boolean;
}

const THINK_OPEN = '<think>';
const THINK_CLOSE = '</think>';

/** Only a known language is taken for a fence's tag. Any other word is the model's, and is judged. */
const FENCE_TAG: Record<Format, RegExp> = {
  json: /^[ \t]*(?:json[c5]?|javascript|js)(?=[\s{[])/i,
  yaml: /^[ \t]*(?:ya?ml|json)[ \t]*(?=\r?\n)/i,
  text: /^[ \t]*(?:text|txt|plaintext)[ \t]*(?=\r?\n\s*\S)/i,
};

const refuse = (code: string, message: string): Unwrapped => ({
  kind: 'violation',
  violation: violation(code, '', message),
});

/** YAML keeps the indent of its first line, which the other lines are measured against. */
function trim(text: string, format: Format): string {
  const trimmed = text.trim();
  if (format !== 'yaml' || trimmed === '') return trimmed;
  const start = text.length - text.trimStart().length;
  const indent = text.slice(text.lastIndexOf('\n', start) + 1, start);
  return /^ +$/.test(indent) ? indent + trimmed : trimmed;
}

function unfence(text: string, format: Format, opened: Opened): Unwrapped {
  const whole = text.trim();
  const fence = /^(?:`{3,}|~{3,})/.exec(whole)?.[0];
  if (fence === undefined) {
    const closes = opened.fence && whole.endsWith('\n```');
    return { kind: 'text', text: trim(closes ? text.trimEnd().slice(0, -3) : text, format), fenced: closes };
  }
  if (whole.length < 2 * fence.length || !whole.endsWith(fence)) {
    return refuse('unparseable', 'The reply opens a fence and does not end by closing it.');
  }
  const inner = whole.slice(fence.length, -fence.length).replace(FENCE_TAG[format], '');
  // In JSON or YAML, a second fence is either part of a string or a syntax error.
  if (format === 'text' && inner.includes(fence)) return refuse('unparseable', 'The reply has more than one fence.');
  return { kind: 'text', text: trim(inner, format), fenced: true };
}

/** Removes outer white space, one leading think block and one fence around the whole reply, and nothing else. */
export function unwrap(content: string, format: Format, opened: Opened): Unwrapped {
  const opens = content.trimStart().startsWith(THINK_OPEN);
  const close = opens || opened.think ? content.indexOf(THINK_CLOSE) : -1;
  if (close < 0) {
    return opens
      ? refuse('unclosed_think', 'The reply ends inside its think block.')
      : unfence(content, format, opened);
  }
  const rest = content.slice(close + THINK_CLOSE.length);
  if (!opens) {
    // The tag may be part of a string in a reply with no reasoning.
    const untouched = unfence(content, format, opened);
    if (format === 'json' && untouched.kind === 'text' && readJson(untouched.text).kind === 'value') return untouched;
    if (rest.includes(THINK_CLOSE)) return refuse('unparseable', 'The reply closes its think block more than once.');
  }
  if (rest.trimStart().startsWith(THINK_OPEN)) return refuse('unparseable', 'The reply has more than one think block.');
  return unfence(rest, format, opened);
}

/**
 * Valid JSON with the same value, and no fence in its strings. LangChain's parser, among others, takes a fence anywhere
 * in a reply for the wrapper and fails on it. Only for text that has parsed: in any other this could mend a bad escape.
 */
export function hideFences(json: string): string {
  return json.includes('```') ? json.replace(/`{3,}/g, (fence) => '\\u0060'.repeat(fence.length)) : json;
}
