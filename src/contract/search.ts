/** Up to this many phrases, each tried at this many places, are quicker to look up one by one. */
const FEW_PHRASES = 32;
const FEW_PLACES = 32;

/** A symbol that stands wherever a word starts or ends, one past the last UTF-16 code unit. */
const EDGE = 0x10000;

/** Past ASCII, only the Latin, Greek and Cyrillic letters and their accents: many later scripts put no space between words. */
function isWord(code: number): boolean {
  if (code >= 0xc0) return code <= 0x52f && code !== 0xd7 && code !== 0xf7;
  return (code >= 97 && code <= 122) || (code >= 65 && code <= 90) || (code >= 48 && code <= 57) || code === 95;
}

const splitsWord = (text: string, at: number): boolean =>
  isWord(text.charCodeAt(at - 1)) && isWord(text.charCodeAt(at));

function standsEarly(text: string, phrase: string): boolean | undefined {
  let at = -1;
  for (let tries = 0; tries < FEW_PLACES; tries++) {
    at = text.indexOf(phrase, at + 1);
    if (at < 0) return false;
    if (!splitsWord(text, at) && !splitsWord(text, at + phrase.length)) return true;
  }
  return undefined;
}

function eachSymbol(text: string, take: (symbol: number) => void): void {
  let inWord = false;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (isWord(code) !== inWord) {
      inWord = !inWord;
      take(EDGE);
    }
    take(code);
  }
  if (inWord) take(EDGE);
}

interface State {
  next: Map<number, State> | undefined;
  /** The state of the longest proper suffix that is a state. */
  suffix: State | undefined;
  reached: boolean;
}

const newState = (): State => ({ next: undefined, suffix: undefined, reached: false });

/** Aho-Corasick: one pass over the text, however many phrases there are. */
function absentInOnePass(text: string, phrases: readonly string[]): string[] {
  const root = newState();
  const ends = phrases.map((phrase) => {
    let state = root;
    eachSymbol(phrase, (symbol) => {
      state.next ??= new Map();
      const next = state.next.get(symbol) ?? newState();
      state.next.set(symbol, next);
      state = next;
    });
    return state;
  });
  const advance = (from: State | undefined, symbol: number): State => {
    for (let state = from; state; state = state.suffix) {
      const next = state.next?.get(symbol);
      if (next) return next;
    }
    return root;
  };
  const byDepth = [root];
  for (const state of byDepth) {
    for (const [symbol, next] of state.next ?? []) {
      next.suffix = advance(state.suffix, symbol);
      byDepth.push(next);
    }
  }
  let current = root;
  eachSymbol(text, (symbol) => {
    current = advance(current, symbol);
    for (let state: State | undefined = current; state && !state.reached; state = state.suffix) state.reached = true;
  });
  return phrases.filter((_phrase, index) => !ends[index]?.reached);
}

/** The phrases, none of them empty, that are not in the text. Part of a word does not count: `a.ts` is not in `data.ts`. */
export function absentFrom(text: string, phrases: readonly string[]): string[] {
  if (phrases.length <= FEW_PHRASES) {
    const stands = phrases.map((phrase) => standsEarly(text, phrase));
    if (!stands.includes(undefined)) return phrases.filter((_phrase, index) => !stands[index]);
  }
  return absentInOnePass(text, phrases);
}
