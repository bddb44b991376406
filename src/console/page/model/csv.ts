/** A spreadsheet runs a cell that starts like a formula, and a path is a model's own text. */
function cellOf(value: string | null): string {
  const text = (value ?? '').replace(/^(?=\s*[=+@-])/, "'");
  return `"${text.replaceAll('"', '""')}"`;
}

export function csvOf<Key extends string>(keys: readonly Key[], rows: readonly Record<Key, string | null>[]): string {
  const lines = rows.map((row) => keys.map((key) => cellOf(row[key])).join(','));
  return `${keys.join(',')}\r\n${lines.map((line) => `${line}\r\n`).join('')}`;
}
