const EACH_BYTE = 0x01010101;
const QUOTES = 0x22 * EACH_BYTE;
const BACKSLASHES = 0x5c * EACH_BYTE;
const SPACES = 0x20 * EACH_BYTE;
const HIGH_BITS = (0x80 * EACH_BYTE) | 0;

/**
 * Skips the bytes of a JSON string that need no attention, four at a time, since nearly all of a large request is such.
 * It stops at the first quote, backslash or control character, or within three bytes of the end.
 */
export function skipPlainRun(view: DataView, from: number, length: number): number {
  let at = from;
  for (; at + 4 <= length; at += 4) {
    const word = view.getInt32(at, true);
    // Subtracting sets the high bit of a byte that was smaller than what is taken, and XOR has made a match 0.
    // `~word` leaves out the bytes whose high bit was set already. A borrow can mislead only above the first true hit.
    const borrowed = ((word ^ QUOTES) - EACH_BYTE) | ((word ^ BACKSLASHES) - EACH_BYTE) | (word - SPACES);
    const hits = borrowed & ~word & HIGH_BITS;
    if (hits !== 0) return at + ((31 - Math.clz32(hits & -hits)) >> 3);
  }
  return at;
}
