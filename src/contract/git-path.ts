/** Git quotes a path that has a byte past ASCII, a quote, a backslash or a control character, and escapes it as C does. */
const QUOTED = /(?<!\\)"(?:[^"\\\n]|\\(?:[0-3][0-7]{2}|[t"\\])){1,4096}"/g;
const ESCAPE = /(?:\\[0-3][0-7]{2})+|\\(.)/g;

function unescaped(sequence: string, character: string | undefined): string {
  if (character !== undefined) return character === 't' ? '\t' : character;
  const octals = sequence.split('\\').slice(1);
  return Buffer.from(octals.map((octal) => Number.parseInt(octal, 8))).toString();
}

/** The text with `"b/men\303\272/pay.js"` written as `"b/menú/pay.js"`. */
export function unescapeGitPaths(text: string): string {
  return text.includes('\\') ? text.replace(QUOTED, (quoted) => quoted.replace(ESCAPE, unescaped)) : text;
}
