import { unescapeGitPaths } from '../git-path.ts';
import type { Rule } from '../judge.ts';
import { quote, violation } from '../violations.ts';

const PLAIN_PATH = /^[\w./-]+$/;
const MAX_PATH = 1024;
/** Each place where the path's text stands costs a few comparisons, and a request names a file early. */
const MAX_PLACES = 256;
const CONTEXT = 32;

/** What a placeholder or a sentence has and a file's path does not. */
const NOT_A_PATH = /[<>"`|*?\p{Cc}]|\{\{|\$\{|: |^\s|\s$|\/$|^[[{(][^/.]*[\]})]$|^\$[^/.]*$/u;
const FILE_NAME = /^\S*\.\w+$/;

/** A heading or a diff header that introduces a path, which then runs to its closing quote or the end of the line. */
const LABEL = /(?:\b(?:file|path):|\bfile_?(?:name|path)"?:|^(?:\+\+\+|---|rename (?:to|from))) *["'`]?(?:[ab]\/)?$/im;
const LABELLED_END = /^(?:["'`\t\r\n]| *(?:\r?\n|$))/;
const START = /(?:^|[\s"'`(>=,])(?:[ab]\/)?$/;
const END = /^(?:[\s"'`,;:<]|[.)]+(?:\s|$)|$)/;

/** Whether the request has this path whole. With a space or no extension, only a label shows that it is a path. */
function isNamed(path: string, request: string): boolean {
  const isFileName = FILE_NAME.test(path);
  let at = request.indexOf(path);
  for (let places = 0; at >= 0 && places < MAX_PLACES; places++) {
    const lead = request.slice(Math.max(0, at - CONTEXT), at);
    const before = lead.slice(lead.lastIndexOf('\n') + 1);
    const after = request.slice(at + path.length, at + path.length + CONTEXT);
    if (LABEL.test(before) && LABELLED_END.test(after)) return true;
    if (isFileName && START.test(before) && END.test(after)) return true;
    at = request.indexOf(path, at + 1);
  }
  return false;
}

/** `path` is plain, or is a whole file path that the request names, such as `app/(shop)/[id]/page.tsx`. */
export const pathRule: Rule = (values, context, violations) => {
  for (const { path } of values as { path: string }[]) {
    if (PLAIN_PATH.test(path)) continue;
    if (path !== '' && path.length <= MAX_PATH && !NOT_A_PATH.test(path)) {
      const request = context.requestText();
      if (isNamed(path, request) || isNamed(path, unescapeGitPaths(request))) continue;
    }
    violations.push(
      violation('pattern', '/path', `${quote(path)} is neither a plain path nor one that the request names.`),
    );
  }
};
