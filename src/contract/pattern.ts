import { RE2JS } from 're2js';

export interface Pattern {
  test(text: string): boolean;
  /** Only for a linear pattern: the most work that one character can take. */
  readonly size?: number;
}

/** Replaces escapes, such as `\Z`, and leaves an escaped backslash alone. */
const respell = (source: string, escapes: Record<string, string>): string =>
  source.replace(/\\./gs, (sequence) => escapes[sequence] ?? sequence);

function asJavaScript(source: string, flags = ''): RegExp | undefined {
  try {
    return new RegExp(source, `${flags}u`);
  } catch {
    return undefined;
  }
}

/** What a pattern may keep of the states that it has been in. The engine's own limit is 8 MB. */
const STATE_BYTES = 131_072;

/**
 * A pattern that matches in time linear in the text. It is read as JavaScript reads it, or else as RE2 and Rust do, with
 * `(?i)`, `(?P<x>)`, `\A` and `\z`. Throws for look-ahead and back-references.
 */
export function linearPattern(source: string): Pattern {
  const translated = RE2JS.translateRegExp(asJavaScript(source) ?? respell(source, { '\\Z': '\\z' }));
  const compiled = RE2JS.compile(translated, /\(\?<[=!]/.test(source) ? RE2JS.LOOKBEHINDS : 0);
  Object.assign(compiled.re2().dfa, { stateBudget: STATE_BYTES, memBudget: STATE_BYTES });
  return { test: (text) => compiled.test(text), size: compiled.programSize() };
}

const START = '(?<![^])';
const END = '(?![^])';

/** Cheap to build, since JavaScript compiles a pattern at its first use. */
export function backtrackingPattern(source: string): Pattern {
  const [prefix = '', flags = ''] = /^\(\?([ims]+)\)/.exec(source) ?? [];
  const body = respell(source.slice(prefix.length), { '\\A': START, '\\z': END, '\\Z': END })
    .replaceAll('(?P<', '(?<')
    .replace(/\(\?P=(\w+)\)/g, '\\k<$1>');
  // Python and zod write escapes such as `\_`, which a Unicode pattern refuses.
  return asJavaScript(body, flags) ?? new RegExp(body, flags);
}

/** Where the linear engine lacks a feature, the pattern backtracks, so a client's must run under a time limit. */
export function compilePattern(source: string): Pattern {
  try {
    return linearPattern(source);
  } catch {
    return backtrackingPattern(source);
  }
}
