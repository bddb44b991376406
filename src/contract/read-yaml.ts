import { Composer, type CST, isAlias, isScalar, isSeq, Lexer, type ParsedNode, Parser, type Scalar } from 'yaml';
import { duplicateKey, MAX_DEPTH, type Reading, TOO_DEEP, tooLarge, unreadable } from './read-json.ts';
import { quote } from './violations.ts';

// Bots read YAML with PyYAML, which follows YAML 1.1; the `yaml` package parses 1.2. So the package gives only the
// structure, scalars are typed here as PyYAML types them, and what the two would read differently is a violation.

/** Characters that PyYAML refuses, or takes for a line break. */
const UNPORTABLE = /[^\t\n\r\x20-\x7e\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\u{10000}-\u{10ffff}]|\r(?!\n)/u;
const NULL = /^(?:~|null|Null|NULL|)$/;
const TRUE = /^(?:yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const DECIMAL = /^(?:[-+]?(?:0|[1-9]\d*)|(?:[-+]?\d+\.\d*|\.\d+)(?:[eE][-+]\d+)?)$/;
/** Other bases, digit groups, exponents, infinities, dates and merge keys. */
const DISPUTED =
  /^(?:[-+]?(?:0[box][\da-fA-F_]+|\d[\d_]*(?::[0-5]?\d)*(?:\.[\d_]*)?(?:[eE][-+]?\d+)?|\.[\d_]+(?:[eE][-+]?\d+)?|\.(?:inf|Inf|INF|nan|NaN|NAN))|\d{4}-\d\d?-\d\d?(?:(?:[Tt]| +)\d\d?:\d\d:[\d.:+ Z-]+)?|<<|=)$/;

class Unreadable {
  constructor(readonly reading: Reading) {}
}

function disputed(what: string): never {
  throw new Unreadable(unreadable('ambiguous_yaml', `The reply has ${what}, on which YAML readers differ.`));
}

function notYaml(problem: string, at: number): never {
  throw new Unreadable(unreadable('unparseable', `The reply is not YAML: ${problem}, at character ${at}.`));
}

function plainValue(text: string, inFlow: boolean): unknown {
  if (inFlow && /\?|^:/.test(text)) disputed(`the unquoted ${quote(text)}`);
  if (NULL.test(text)) return null;
  if (TRUE.test(text)) return true;
  if (FALSE.test(text)) return false;
  if (DECIMAL.test(text)) return Number(text);
  return DISPUTED.test(text) ? disputed(`the unquoted ${quote(text)}`) : text;
}

function scalarValue(text: string, node: Scalar.Parsed, inFlow: boolean, depth: number): unknown {
  const { type = 'PLAIN', source, range } = node;
  const written = text.slice(range[0], range[1]);
  if (type === 'PLAIN') {
    // After a comment, the package loses track of the indent and joins on lines that are not part of the value.
    if (node.commentBefore !== undefined && written.includes('\n')) disputed('an unquoted paragraph after a comment');
    return plainValue(source, inFlow);
  }
  if (!type.startsWith('BLOCK')) return source;
  if (depth === 0) disputed('a block string in place of the whole document');
  if (source.trim() === '' && /^[|>][-+]?\d|\t/.test(written))
    disputed('a blank block string with a stated indent or a tab');
  // The package ends a block with a newline even where the text does not.
  return range[1] > text.length ? source.replace(/\n$/, '') : source;
}

const MAX_KEY = 1000;

function checkKey(text: string, key: ParsedNode | null): void {
  const [start, end] = key?.range ?? [0, 0];
  if (end - start > MAX_KEY || text.slice(start, end).includes('\n') || !/^ *:/.test(text.slice(end, end + 16))) {
    disputed('a key that is not on one line with its colon');
  }
}

function valueOfNode(text: string, node: ParsedNode | null, inFlow: boolean, depth: number): unknown {
  if (node === null) return null;
  if (isAlias(node)) return disputed('an alias');
  if (isScalar(node)) return scalarValue(text, node, inFlow, depth);
  if (depth >= MAX_DEPTH) throw new Unreadable(TOO_DEEP);
  const inner = (child: ParsedNode | null): unknown =>
    valueOfNode(text, child, inFlow || node.flow === true, depth + 1);
  if (isSeq(node)) return node.items.map(inner);
  const members = new Map<string, unknown>();
  for (const pair of node.items) {
    const key = inner(pair.key);
    if (typeof key !== 'string') disputed('a key that is not a string');
    checkKey(text, pair.key);
    if (members.has(key)) throw new Unreadable(duplicateKey(key));
    members.set(key, inner(pair.value));
  }
  return Object.fromEntries(members);
}

/** The package takes an escaped quote for a closing one when no indented line follows it. */
function isUnclosed(lexeme: string): boolean {
  const [mark] = lexeme;
  if (mark !== '"' && mark !== "'") return false;
  return !lexeme
    .slice(1)
    .replace(mark === '"' ? /\\./gs : /''/g, '')
    .endsWith(mark);
}

/** The lexer's mark before the text of a plain or block scalar. */
const SCALAR_MARK = '\x1f';

/** The package takes microseconds and hundreds of bytes for each token or line. A key with its value is about 7 tokens. */
const LIMITS = { characters: 1_048_576, lines: 20_000, tokens: 20_000 };
/** A double-quoted string is read a character at a time, so this many of them cost as much as a token. */
const QUOTED_CHARS_PER_TOKEN = 16;

/** What a reply's documents have used so far. Its choices share the limit on tokens. */
export interface YamlUse {
  tokens: number;
}

/** Lexing is a small part of the cost, so a reply with too many tokens is refused before the rest begins. */
function lexemesOf(text: string, used: YamlUse): string[] {
  const lexemes: string[] = [];
  for (const lexeme of new Lexer().lex(text)) {
    lexemes.push(lexeme);
    used.tokens += lexeme[0] === '"' ? Math.ceil(lexeme.length / QUOTED_CHARS_PER_TOKEN) : 1;
    if (used.tokens > LIMITS.tokens) throw new Unreadable(tooLarge(LIMITS.tokens, 'YAML tokens'));
  }
  return lexemes;
}

/** Stops at the first lexeme that is too deep or disputed, before any recursion or alias can cost anything. */
function* tokensOf(text: string, used: YamlUse): Generator<CST.Token> {
  const parser = new Parser();
  let previous = '';
  for (const lexeme of lexemesOf(text, used)) {
    const isText = previous === SCALAR_MARK;
    const isFree = isText ? parser.stack.at(-1)?.type === 'block-scalar' : /^["'#]/.test(lexeme);
    if (!isFree && lexeme.includes('\t')) disputed('a tab outside a quoted or block string');
    if (!isText && /^[&*!%?]/.test(lexeme)) disputed('an anchor, alias, tag, directive or explicit key');
    if (!isText && isUnclosed(lexeme))
      throw new Unreadable(unreadable('unparseable', 'The reply has an unclosed quote.'));
    for (const token of parser.next(lexeme)) {
      if (token.type === 'error') notYaml(token.message, token.offset);
      yield token;
    }
    if (parser.stack.length > MAX_DEPTH + 2) throw new Unreadable(TOO_DEEP);
    previous = lexeme;
  }
  yield* parser.end();
}

/** A composer that stops at its first error. Left alone, it builds an `Error` with a stack for each, one to a character. */
function newComposer(): Composer {
  // The package's own search for duplicate keys is quadratic.
  const composer = new Composer({ schema: 'failsafe', uniqueKeys: false });
  let first: [problem: string, at: number] | undefined;
  const onError = (source: number | number[] | CST.Token, _code: string, problem: string, warning?: boolean): void => {
    if (warning) return;
    // The package catches what a collection throws, and reports that as another error.
    first ??= [problem, typeof source === 'number' ? source : Array.isArray(source) ? (source[0] ?? 0) : source.offset];
    notYaml(...first);
  };
  return Object.assign(composer, { onError }) as Composer;
}

export function readYaml(text: string, used: YamlUse): Reading {
  if (text.length > LIMITS.characters) return tooLarge(LIMITS.characters, 'characters of YAML');
  if (text.split('\n', LIMITS.lines + 1).length > LIMITS.lines) return tooLarge(LIMITS.lines, 'lines of YAML');
  try {
    if (UNPORTABLE.test(text)) disputed('a control character or an unusual line break');
    // With a last newline added, a block that runs to the end of the text is known by its range.
    const tokens = tokensOf(text.endsWith('\n') ? text : `${text}\n`, used);
    const [document, second] = newComposer().compose(tokens, true);
    if (!document || second) return unreadable('unparseable', 'The reply is not one YAML document.');
    const [error] = document.errors;
    if (error) notYaml(error.message, error.pos[0]);
    const value = valueOfNode(text, document.contents, false, 0);
    return value === null ? unreadable('empty', 'The reply is an empty document.') : { kind: 'value', value };
  } catch (error) {
    if (error instanceof Unreadable) return error.reading;
    throw error;
  }
}
