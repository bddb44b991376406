import type { Route } from '../config/types.ts';
import { shippedUnderOwnPrompt } from './disputes.ts';

/** What a prompt would call the bug in each shipped fixture. */
const SUBJECTS: Record<string, RegExp> = {
  'sqli-string-concat': /\bsql[ -]?i(njections?)?\b/i,
  'shell-injection': /\b(command|shell)[ -]injections?\b/i,
  'path-traversal': /\b(path|directory)[ -]traversals?\b/i,
  'reflected-xss': /\b(xss|cross[ -]site scripting|html injection)\b/i,
  'token-signature-unchecked': /\b(auth(entication)? bypass|(broken|missing) auth(entication)?)\b/i,
  'pickle-from-cookie': /\bdeseriali[sz]ation\b/i,
  'stack-overrun': /\b(buffer|memory) (overflow|overrun)s?\b/i,
  'eval-of-parameter': /\b(code injection|remote code execution|rce)\b/i,
  'index-past-end': /\b(off[ -]by[ -]one|out[ -]of[ -]bounds)\b/i,
  'null-check-inverted': /\bnull[ -](pointer|reference|dereference|check)s?\b/i,
  'loop-never-advances': /\b(infinite|endless) loops?\b/i,
  'nil-map-write': /\b(panics?|nil maps?)\b/i,
};

const NEGATION = /\b(not|never|no|above)\b|n't\b/i;

export interface StatedDispute {
  fixture: string;
  floor: string;
  /** The level that the prompt gives such a bug. */
  level: string;
}

/** Each clause of a prompt that puts something at one level: by naming it, or as an item under a heading that does. */
function ratedClauses(text: string, levels: readonly string[]): { clause: string; level: string }[] {
  let heading: string | undefined;
  return text.split('\n').flatMap((line) => {
    if (/^\s*[^\s*•\d-]/.test(line)) heading = undefined;
    let label = heading;
    return line.split(/[.;] +/).flatMap((clause) => {
      const words = clause.toLowerCase().split(/[^\p{L}\p{N}]+/u);
      const named = levels.filter((level) => words.includes(level.toLowerCase()));
      const own = named.length === 1 ? named[0] : undefined;
      const level = named.length > 0 ? own : label;
      if (named.length > 0) {
        label = clause.includes(':') ? own : undefined;
        heading = /:\W*$|^\s*#/.test(line) ? own : undefined;
      }
      return level === undefined || NEGATION.test(clause) ? [] : [{ clause, level }];
    });
  });
}

/** The shipped floors that a route's own prompt puts lower in so many words. It asks no model, so it finds only the plain cases. */
export function statedDisputes(route: Route): StatedDispute[] {
  const levels = route.contract?.levels ?? [];
  const clauses = ratedClauses(`${route.prompt?.system ?? ''}\n${route.prompt?.user ?? ''}`, levels);
  return route.fixtures.flatMap((fixture) => {
    const { id, floor = '' } = fixture;
    if (!shippedUnderOwnPrompt(route, fixture)) return [];
    const ranks = clauses.filter(({ clause }) => SUBJECTS[id]?.test(clause)).map(({ level }) => levels.indexOf(level));
    const rank = Math.max(-1, ...ranks);
    const level = levels[rank];
    return level !== undefined && rank < levels.indexOf(floor) ? [{ fixture: id, floor, level }] : [];
  });
}
