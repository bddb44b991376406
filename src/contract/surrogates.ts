/** A surrogate on its own, or the start of one escaped in JSON or YAML. */
const SUSPECT = /\p{Cs}|\\(?:u|U0000)[dD][89a-fA-F]/u;

/**
 * Whether a string or key of the value that was read from this text is not Unicode. JSON.parse takes such a string,
 * but other readers refuse it, or fail later when they write it out.
 */
export function hasLoneSurrogate(text: string, value: unknown): boolean {
  // JSON.stringify writes a pair as it is, and escapes only a half.
  return SUSPECT.test(text) && JSON.stringify(value).replaceAll('\\\\', '').includes('\\ud');
}
