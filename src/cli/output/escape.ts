/** Controls (ESC, CR, C1), format characters (bidi, zero-width) and line separators. */
const ACTIVE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/**
 * One line that a terminal shows and does not obey. What could move the cursor, reorder text or forge a line is spelled
 * as JSON would spell it, so JSON text keeps its value too.
 */
export function escapeControlChars(text: string): string {
  return text.replace(ACTIVE, (character) =>
    character
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );
}
