/** The start of a surrogate that is escaped in JSON or YAML. */
const ESCAPED = /\\(?:u|U0000)[dD][89a-fA-F]/;

/**
 * Whether a string or key of the value that was read from this text is not Unicode. JSON.parse takes such a string,
 * but other readers refuse it, or fail later when they write it out.
 */
export function hasLoneSurrogate(text: string, value: unknown): boolean {
  const suspect = !text.isWellFormed() || ESCAPED.test(text);
  // JSON.stringify writes a pair as it is, and escapes only a half.
  return suspect && JSON.stringify(value).replaceAll('\\\\', '').includes('\\ud');
}
