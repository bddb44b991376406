import { KB, MB } from './options.ts';

export function quantile(values: number[], share: number) {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (sorted.length - 1) * share;
  const [below, above] = [sorted[Math.floor(at)]!, sorted[Math.ceil(at)]!];
  return below + (above - below) * (at % 1);
}

export const median = (values: number[]) => quantile(values, 0.5);

/** Three significant digits, or the whole number. */
export const figure = (value: number) =>
  value.toLocaleString('en-US', Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

/** The median, and half the range as a share of it. */
export function withSpread(values: number[]) {
  const middle = median(values);
  const spread = Math.abs((Math.max(...values) - Math.min(...values)) / 2 / middle);
  return values.length > 1 ? `${figure(middle)} ±${Math.round(100 * spread)}%` : figure(middle);
}

export const sizeName = (bytes: number) => (bytes % MB === 0 ? `${bytes / MB} MB` : `${bytes / KB} KB`);

export const table = (head: string[], rows: string[][]) =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
