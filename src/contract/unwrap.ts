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

interface ThinkTags {
  open: string;
  close: string;
}

/** The tags of a block that a chat template opens. */
const THINK: ThinkTags = { open: '<think>', close: '</think>' };

const tags = (name: string): ThinkTags => ({ open: `<${name}>`, close: `</${name}>` });
const MODELS_OWN = [THINK, tags('thought'), tags('seed:think'), { open: '[THINK]', close: '[/THINK]' }];
/** A prompt may ask for these as part of a text answer, but no JSON or YAML starts with one. */
const ALL = [...MODELS_OWN, tags('thinking'), tags('reasoning')];

/** After a tag that is being quoted comes a closing quote or other punctuation, but no fence. */
const QUOTE_ENDS = /^(?:`(?!``)|['"),.;:/\\|])/;
/** Or the sentence goes on, with a word that is no YAML key. */
const SENTENCE_GOES_ON = /^ +(?:[a-z]+[ ,.]|[-(+=])/;
const LOOKAHEAD = 32;

/** The tags of the think block that a text starts with. */
function openingThink(text: string, format: Format): ThinkTags | undefined {
  const start = text.trimStart();
  return (format === 'text' ? MODELS_OWN : ALL).find(({ open }) => start.startsWith(open));
}

/**
 * What follows a think block, or undefined if it is never closed. The block ends at the first closing tag that the
 * reasoning is not merely quoting. That is told from the characters after the tag, and never by trying which rest parses.
 */
function afterThink(text: string, { close }: ThinkTags, format: Format): string | undefined {
  let end: number | undefined;
  for (let at = text.indexOf(close); at >= 0; at = text.indexOf(close, end)) {
    end = at + close.length;
    const next = text.slice(end, end + LOOKAHEAD);
    if (!QUOTE_ENDS.test(next) && (format === 'text' || !SENTENCE_GOES_ON.test(next))) break;
  }
  return end === undefined ? undefined : text.slice(end);
}

/** The text after any think block, whether the model or its template opened it. It is empty while the block is open. */
export function withoutThinking(content: string): string {
  const text = content.trim();
  const tags = openingThink(text, 'json');
  if (tags) return afterThink(text, tags, 'json')?.trimStart() ?? '';
  return /^[[{`]/.test(text) ? text : (afterThink(text, THINK, 'json')?.trimStart() ?? text);
}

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

/** The fence that a trimmed text starts with, and whether the text ends by closing it. */
export function openingFence(whole: string): { fence: string; closed: boolean } | undefined {
  const fence = /^(?:`{3,}|~{3,})/.exec(whole)?.[0];
  return fence === undefined ? undefined : { fence, closed: whole.length > 2 * fence.length && whole.endsWith(fence) };
}

function unfence(text: string, format: Format, opened: Opened): Unwrapped {
  const whole = text.trim();
  const opening = openingFence(whole);
  if (!opening) {
    const closes = opened.fence && whole.endsWith('\n```');
    return { kind: 'text', text: trim(closes ? text.trimEnd().slice(0, -3) : text, format), fenced: closes };
  }
  const { fence, closed } = opening;
  if (!closed) return refuse('unparseable', 'The reply opens a fence and does not end by closing it.');
  const inner = whole.slice(fence.length, -fence.length).replace(FENCE_TAG[format], '');
  // In JSON or YAML, a second fence is either part of a string or a syntax error.
  if (format === 'text' && inner.includes(fence)) return refuse('unparseable', 'The reply has more than one fence.');
  return { kind: 'text', text: trim(inner, format), fenced: true };
}

/** Removes outer white space, one leading think block and one fence around the whole reply, and nothing else. */
export function unwrap(content: string, format: Format, opened: Opened): Unwrapped {
  const opens = openingThink(content, format);
  const rest = opens || opened.think ? afterThink(content, opens ?? THINK, format) : undefined;
  if (rest === undefined) {
    return opens
      ? refuse('unclosed_think', 'The reply ends inside its think block.')
      : unfence(content, format, opened);
  }
  if (!opens) {
    // The tag may be part of a string in a reply with no reasoning.
    const untouched = unfence(content, format, opened);
    if (format === 'json' && untouched.kind === 'text' && readJson(untouched.text).kind === 'value') return untouched;
    if (format !== 'json' && rest.includes(THINK.close))
      return refuse('unparseable', 'The reply closes its think block more than once.');
  }
  if (openingThink(rest, format)) return refuse('unparseable', 'The reply has more than one think block.');
  return unfence(rest, format, opened);
}

/**
 * Valid JSON with the same value, and no fence in its strings. LangChain's parser, among others, takes a fence anywhere
 * in a reply for the wrapper and fails on it. Only for text that has parsed: in any other this could mend a bad escape.
 */
export function hideFences(json: string): string {
  return json.includes('```') ? json.replace(/`{3,}/g, (fence) => '\\u0060'.repeat(fence.length)) : json;
}
