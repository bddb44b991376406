import { styleText } from 'node:util';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { escapeControlChars } from './escape.ts';

type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';
/** Colour is kept apart from the text until it is written, so that no text needs to be trusted. */
export type Span = string | { text: string; style: Style };

export const styled = (style: Style, text: string): Span => ({ text, style });

const GAP = '  ';
/** Wrapping costs more than linear time, and a longer text is no sentence anyway. */
const LONGEST_WRAPPED = 2000;
const NARROWEST = 20;
const BAR = `${GAP}│ `;
const STRETCH = new RegExp(`.{1,${LONGEST_WRAPPED}}`, 'gu');

/** All that a command prints goes through here, and is made inert on the way. */
export class Terminal {
  private readonly coloured: boolean;
  private statusLines = 0;

  constructor(private readonly stream: NodeJS.WriteStream) {
    this.coloured = this.interactive && stream.hasColors();
  }

  get interactive(): boolean {
    return this.stream.isTTY === true;
  }

  /** Never wrapped, so it can be copied. */
  line(...spans: Span[]): void {
    this.write(this.render(spans));
  }

  /** Prose, wrapped between words on a terminal. */
  say(...spans: Span[]): void {
    this.write(this.wrap(this.render(spans), 0));
  }

  heading(text: string): void {
    this.line();
    this.say(styled('bold', text));
  }

  command(text: string): void {
    this.line(GAP, styled('cyan', text));
  }

  /** Someone else's text. The bar down its side keeps it from passing for ours. */
  quote(text: string): void {
    for (const line of text.trimEnd().split(/\r?\n/)) {
      const style = line.startsWith('+') ? 'green' : line.startsWith('-') ? 'red' : undefined;
      for (const piece of this.fold(escapeControlChars(line.replaceAll('\t', '    '))))
        this.line(styled('dim', BAR), style ? styled(style, piece) : piece);
    }
  }

  /** Aligned columns, of which the last wraps. */
  table(header: string[] | undefined, rows: Span[][], indent = ''): void {
    const all = header ? [header.map((title) => styled('dim', title)), ...rows] : rows;
    const cells = all.map((row) => row.map((span) => this.render([span])));
    const widths = (cells[0] ?? [])
      .slice(0, -1)
      .map((_, column) => cells.reduce((widest, row) => Math.max(widest, stringWidth(row[column] ?? '')), 0));
    const margin = widths.reduce((sum, width) => sum + width + GAP.length, indent.length);
    for (const row of cells) {
      const padded = widths.map((width, at) => `${row[at]}${' '.repeat(width - stringWidth(row[at] ?? ''))}`);
      this.write(`${indent}${[...padded, this.wrap(row.at(-1) ?? '', margin)].join(GAP)}`.trimEnd());
    }
  }

  /** On one line, unless `indent` is given. */
  json(value: unknown, indent?: number): void {
    this.write(JSON.stringify(value, null, indent).split('\n').map(escapeControlChars).join('\n'));
  }

  /** Lines that the next output replaces. Only a terminal gets them. */
  status(lines: Span[][]): void {
    if (!this.interactive) return;
    const shown = lines.slice(0, (this.stream.rows || lines.length + 1) - 1);
    const fitted = shown.map(
      (spans) => `${wrapAnsi(this.render(spans), this.columns - 1, { hard: true }).split('\n')[0]}\n`,
    );
    this.stream.write(this.eraseStatus() + fitted.join(''));
    this.statusLines = fitted.length;
  }

  private get columns(): number {
    return this.stream.columns || 80;
  }

  private eraseStatus(): string {
    const lines = this.statusLines;
    this.statusLines = 0;
    return lines > 0 ? `\x1b[${lines}F\x1b[J` : '';
  }

  private write(text: string): void {
    this.stream.write(`${this.eraseStatus()}${text}\n`);
  }

  /** A quoted line in pieces that fit, since what the terminal folded by itself would have no bar. */
  private fold(line: string): string[] {
    if (!this.interactive) return [line];
    const room = Math.max(this.columns - BAR.length, NARROWEST);
    return (line.match(STRETCH) ?? ['']).flatMap((part) =>
      wrapAnsi(part, room, { hard: true, trim: false }).split('\n'),
    );
  }

  private wrap(text: string, margin: number): string {
    const room = this.columns - margin;
    if (!this.interactive || room < NARROWEST || text.length > LONGEST_WRAPPED) return text;
    return wrapAnsi(text, room).replaceAll('\n', `\n${' '.repeat(margin)}`);
  }

  private render(spans: Span[]): string {
    const paint = (span: Span): string => {
      const text = escapeControlChars(typeof span === 'string' ? span : span.text);
      return typeof span === 'string' || !this.coloured ? text : styleText(span.style, text, { validateStream: false });
    };
    return spans.map(paint).join('');
  }
}

/** What was asked for. */
export const out = new Terminal(process.stdout);
/** Progress, warnings and errors, which a pipe should not get. */
export const aside = new Terminal(process.stderr);

/** Prints the data for a script, or `inWords` for a person. */
export function present<Data>({ json }: { json?: boolean }, data: Data, inWords: (data: Data) => void): void {
  if (json) out.json(data, 2);
  else inWords(data);
}
