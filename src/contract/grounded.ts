import type { Rule } from './judge.ts';
import type { Place } from './outline.ts';
import { matchesOf } from './pointer.ts';
import { absentFrom } from './search.ts';
import { placeOf, quote, violation } from './violations.ts';

/** The rule that the values at a place stand in the request. */
export function groundedRule({ pointer, steps, schemas }: Place): Rule {
  // Where the schema describes the place, it has already said whether the value may be left out.
  const mayBeAbsent = schemas.length > 0;
  return (roots, context, violations) => {
    if (context.skipGrounding) return;
    const refuse = (value: unknown): void => {
      violations.push(
        violation('ungrounded', pointer, `${placeOf(pointer)} is ${quote(value)}, which is not in the request.`),
      );
    };
    const phrases = new Set<string>();
    for (const { value } of roots.flatMap((root) => matchesOf(root, steps))) {
      if (mayBeAbsent && (value === undefined || value === null)) continue;
      // A larger number has been rounded, perhaps to a neighbour that the request does hold.
      const isExact = typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
      // A YAML block scalar ends in a newline.
      const phrase = typeof value === 'string' || isExact ? String(value).trim() : '';
      if (phrase === '') refuse(value);
      else phrases.add(phrase);
    }
    if (phrases.size > 0) absentFrom(context.requestText(), [...phrases]).forEach(refuse);
  };
}
