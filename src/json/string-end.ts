/**
 * Nearly all of a large request is one JSON string, so strings are checked by a state machine that has no branch to
 * mispredict, however many escapes there are. A table's entry packs the next state for each state into one integer,
 * and a state's number is where its own successor lies in that integer.
 */
const STOPPED = 0;
const TEXT = 4;
const ESCAPE = 8;
/** After `\u`. The three states above this one await the second, third and fourth digits. */
const FIRST_DIGIT = 12;
const LAST_DIGIT = 24;
const STATE_BITS = 4;
const STATE_MASK = 0b11100;

function successor(state: number, character: string): number {
  if (state === TEXT) return character === '\\' ? ESCAPE : character === '"' || character < ' ' ? STOPPED : TEXT;
  if (state === ESCAPE) return character === 'u' ? FIRST_DIGIT : '"\\/bfnrt'.includes(character) ? TEXT : STOPPED;
  if (!/[\da-fA-F]/.test(character)) return STOPPED;
  return state === LAST_DIGIT ? TEXT : state + STATE_BITS;
}

function entry(next: (state: number) => number): number {
  let packed = 0;
  for (let state = TEXT; state <= LAST_DIGIT; state += STATE_BITS) packed |= next(state) << state;
  return packed;
}

const step = (state: number, packed: number | undefined): number => ((packed as number) >>> state) & STATE_MASK;

const BY_BYTE = Int32Array.from({ length: 0x100 }, (_, byte) =>
  entry((state) => successor(state, String.fromCharCode(byte))),
);
/** By two bytes, read as little-endian. */
const BY_PAIR = new Int32Array(0x10000);
// Bytes fall into a few kinds, so most rows are copies.
BY_BYTE.forEach((second, byte) => {
  const twin = BY_BYTE.indexOf(second);
  const row = BY_BYTE.length;
  if (twin < byte) BY_PAIR.copyWithin(byte * row, twin * row, (twin + 1) * row);
  else
    BY_PAIR.set(
      BY_BYTE.map((first) => entry((state) => step(step(state, first), second))),
      byte * row,
    );
});

/**
 * Reads a string's inside, and gives where it stops: at its closing quote, at a byte that JSON does not allow there, or at
 * `length`. For a broken escape it gives the last byte that was right, so a quote at the result always closes the string.
 */
export function stringEnd(view: DataView, from: number, length: number): number {
  let at = from;
  let state = TEXT;
  for (; at + 8 <= length; at += 8) {
    const low = view.getInt32(at, true);
    const high = view.getInt32(at + 4, true);
    const halfway = step(step(state, BY_PAIR[low & 0xffff]), BY_PAIR[low >>> 16]);
    const next = step(step(halfway, BY_PAIR[high & 0xffff]), BY_PAIR[high >>> 16]);
    if (next === STOPPED) break;
    state = next;
  }
  for (; at < length; at++) {
    const next = step(state, BY_BYTE[view.getUint8(at)]);
    if (next === STOPPED) return state === TEXT ? at : at - 1;
    state = next;
  }
  return length;
}
