import { unescapeGitPaths } from './git-path.ts';
import type { Rule } from './judge.ts';
import { matchesOf } from './pointer.ts';
import type { SchemaLocation } from './schema-path.ts';
import { absentFrom } from './search.ts';
import { placeOf, quote, violation } from './violations.ts';

/** The search takes a few hundred bytes for each character that it looks for at once. */
const MAX_BATCH = 32_768;

function* batchesOf(phrases: Iterable<string>): Generator<string[]> {
  let batch: string[] = [];
  let size = 0;
  for (const phrase of phrases) {
    if (size > 0 && size + phrase.length > MAX_BATCH) {
      yield batch;
      batch = [];
      size = 0;
    }
    batch.push(phrase);
    size += phrase.length;
  }
  yield batch;
}

function firstAbsent(request: string, phrases: Set<string>): string | undefined {
  let unescaped: string | undefined;
  for (const batch of batchesOf(phrases)) {
    const absent = absentFrom(request, batch);
    if (absent.length === 0) continue;
    unescaped ??= unescapeGitPaths(request);
    const [first] = unescaped === request ? absent : absentFrom(unescaped, absent);
    if (first !== undefined) return first;
  }
  return undefined;
}

/** The rule that the values at a place stand in the request. */
export function groundedRule({ pointer, steps, schemas }: SchemaLocation): Rule {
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
      if (phrase === '') return refuse(value);
      phrases.add(phrase);
    }
    const absent = phrases.size > 0 ? firstAbsent(context.requestText(), phrases) : undefined;
    if (absent !== undefined) refuse(absent);
  };
}
