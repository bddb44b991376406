export const REF_HEADER = 'x-canarygate-ref';
/** In UTF-8. */
export const REF_BYTES = 512;

/**
 * Tests refs for some text, in any letter case. A short number at its end is matched whole, so that `pull/12` does not
 * find `pull/123`. Seven digits or more may be the start of a commit's hash.
 */
export function refMatcher(sought: string): (ref: string | undefined) => boolean {
  const text = sought.trim();
  const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const pattern = new RegExp(/(?<![a-z\d])\d{1,6}$/i.test(text) ? `${literal}(?!\\d)` : literal, 'i');
  return (ref) => ref !== undefined && pattern.test(ref);
}
