const PART_LINES = 1000;
const PART_CHARS = 60_000;

/** Cuts a text, at line ends where it can, into parts that a browser lays out at once. Joined, they are the text. */
export function partsOf(text: string): string[] {
  const parts: string[] = [];
  for (let start = 0; start < text.length; ) {
    let part = text.slice(start, start + PART_CHARS);
    const lines = part.split('\n', PART_LINES + 1);
    if (lines.length > PART_LINES || start + part.length < text.length) {
      part = lines.length > 1 ? `${lines.slice(0, -1).join('\n')}\n` : part.replace(/[\ud800-\udbff]$/, '');
    }
    parts.push(part);
    start += part.length;
  }
  return parts;
}

/** Some bots put the line's number before its sign. */
export function kindOf(line: string): 'file' | 'hunk' | 'added' | 'removed' | undefined {
  if (/^(?:diff --git |\+\+\+ (?:b\/|\/dev)|--- (?:a\/|\/dev)|file: |#+ File: )/.test(line)) return 'file';
  if (line.startsWith('@@')) return 'hunk';
  const sign = /^(?:\d{1,7} )?([+-])/.exec(line)?.[1];
  if (!sign) return undefined;
  return sign === '+' ? 'added' : 'removed';
}
