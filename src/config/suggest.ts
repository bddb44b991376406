import { distance } from 'fastest-levenshtein';

const MOST_LISTED = 20;

const bare = (word: string): string => word.toLowerCase().replace(/[\s_-]/g, '');

/** The known word that this one is most likely a slip for. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  const typed = bare(word.slice(0, 200));
  const [best] = known.map((name) => ({ name, edits: distance(typed, bare(name)) })).sort((a, b) => a.edits - b.edits);
  return best && best.edits <= Math.min(2, typed.length / 2) ? best.name : undefined;
}

/** What to write in place of an unknown word: the near one, or else the choices. */
export function suggest(word: string, known: readonly string[]): string {
  const near = nearest(word, known);
  if (near !== undefined) return `did you mean "${near}"?`;
  if (known.length === 0) return 'there are none';
  return `expected one of ${known.slice(0, MOST_LISTED).join(', ')}${known.length > MOST_LISTED ? ', …' : ''}`;
}

/** The known word as it is spelled, if this one is it, or differs from it alone and only in letter case or outer spaces. */
export function spelled<Word extends string>(word: string, known: readonly Word[]): Word | undefined {
  const alike = known.filter((name) => name.toLowerCase() === word.trim().toLowerCase());
  return alike.length === 1 ? alike[0] : alike.find((name) => name === word);
}
