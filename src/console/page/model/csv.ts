/** A spreadsheet runs a cell that starts like a formula, and a path is a model's own text. */
function cellOf(value: string | null): string {
  const text = (value ?? '').replace(/^(?=\s*[=+@-])/, "'");
  return `"${text.replaceAll('"', '""')}"`;
}

/** It starts with a BOM, without which Excel does not read it as UTF-8. */
export function csvOf<Key extends string>(keys: readonly Key[], rows: readonly Record<Key, string | null>[]): string {
  const lines = rows.map((row) => keys.map((key) => cellOf(row[key])).join(','));
  return `\ufeff${keys.join(',')}\r\n${lines.map((line) => `${line}\r\n`).join('')}`;
}

/** A time on this browser's clock, as the page shows it, in a form that spreadsheets read as a date. */
export function localTime(at: string): string {
  const time = new Date(at);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace('T', ' ');
}
