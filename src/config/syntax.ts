import { type Document, visit } from 'yaml';

interface SyntaxFault {
  offset: number;
  message: string;
}

const INVALID = 'not valid YAML or JSON';
const NO_BREAK_SPACE = 'a no-break space stands where a plain space belongs';

/** What the line at fault looks like, and its cause, where the parser's own words would not help. */
const CAUSES: [line: RegExp, cause: string][] = [
  [/^```/, 'remove the Markdown fence'],
  [/^\s*\/[/*]/, 'a comment starts with #'],
  [/^ *\t/, 'indent with spaces, not tabs'],
  [/[\s[,](\$\{|\{\{)/, 'put a value that holds braces in quotes'],
];

/** The parser quotes the source after a colon, and the source may be a secret. */
export function withoutSource(error: Error): string {
  return error.message.split(/: |\n/)[0] ?? '';
}

/** The first fault only, since what follows one is mostly its echo. */
export function syntaxFault(document: Document, text: string): SyntaxFault | undefined {
  const space = noBreakSpace(document);
  if (space !== undefined) return { offset: space, message: `${INVALID}: ${NO_BREAK_SPACE}` };
  const [error] = [...document.errors, ...document.warnings];
  if (!error) return undefined;
  const [offset] = error.pos;
  if (error.code === 'DUPLICATE_KEY') return { offset, message: 'this key is given twice' };
  if (error.code === 'MULTIPLE_DOCS') return { offset, message: 'expected one YAML document; remove this "---"' };
  const [line = ''] = text.slice(text.lastIndexOf('\n', offset - 1) + 1).split('\n', 1);
  const hint = CAUSES.find(([look]) => look.test(line))?.[1];
  // Tabs are no fault in JSON, so there the parser knows better.
  const cause = hint && !(line.startsWith('\t') && /^\s*[[{]/.test(text)) ? hint : withoutSource(error);
  return { offset, message: `${INVALID}: ${cause}` };
}

/** Text copied from a web page has them. YAML takes one for a letter, so the line parses as something else. */
function noBreakSpace(document: Document): number | undefined {
  let offset: number | undefined;
  visit(document, {
    Scalar(_key, node) {
      if (node.type === 'PLAIN' && /(^|:)\u00a0/.test(node.source ?? '')) offset ??= node.range?.[0];
    },
  });
  return offset;
}
