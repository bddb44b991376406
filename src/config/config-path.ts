import { ConfigError } from './error.ts';

export type Path = readonly (string | number)[];

/** Names where a path was written, such as `canarygate.yaml:12`. Undefined for a value that has no file. */
export type Locate = (path: Path) => string | undefined;

const MOST_SHOWN = 50;
/** Text under these keys may be a credential, whatever its own key says. */
const SECRET_SECTIONS: Path = ['auth', 'providers', 'store', 'alerts', 'publicUrl'];

interface Origin {
  locate: Locate;
  /** By path: the text as written, for a value that had variables filled in. */
  written: Map<string, string>;
  /** By path: the variable that stands for a key which no file holds. */
  variables: Map<string, string>;
  /** By place, so that one wrong value is reported once. Shared by all the files of a configuration. */
  mistakes: Map<string, string>;
}

/** A spot in the configuration, or in a file that it names, at which mistakes are recorded. */
export class ConfigPath {
  readonly #origin: Origin;

  private constructor(
    origin: Origin,
    readonly path: Path,
  ) {
    this.#origin = origin;
  }

  static root(locate: Locate, mistakes: Map<string, string> = new Map()): ConfigPath {
    return new ConfigPath({ locate, written: new Map(), variables: new Map(), mistakes }, []);
  }

  at(...keys: Path): ConfigPath {
    return new ConfigPath(this.#origin, [...this.path, ...keys]);
  }

  /** The top of another file, whose mistakes are reported with this one's. */
  inFile(locate: Locate): ConfigPath {
    return ConfigPath.root(locate, this.#origin.mistakes);
  }

  wasWritten(text: string): void {
    this.#origin.written.set(this.#id, text);
  }

  standsFor(variable: string): void {
    this.#origin.variables.set(this.#id, variable);
  }

  get secret(): boolean {
    return SECRET_SECTIONS.includes(this.path[0] ?? '');
  }

  /** The value found here, in words that are safe to print. */
  show(value: unknown): string {
    if (value === null || value === undefined) return 'nothing';
    if (value === '') return 'empty text';
    if (Array.isArray(value)) return value.length === 0 ? 'an empty list' : 'a list';
    if (typeof value === 'object') return 'a map';
    const written = this.#origin.written.get(this.#id);
    if (written !== undefined) return `the value of ${written}`;
    if (this.secret) return typeof value === 'string' ? 'other text' : `a ${typeof value}`;
    return typeof value === 'string' ? quote(value) : String(value);
  }

  /** `label` stands in for the last key, where that key may itself be a misplaced secret. */
  addIssue(message: string, label?: string): undefined {
    const { locate, variables, mistakes } = this.#origin;
    const variable = this.path
      .map((_, end) => variables.get(JSON.stringify(this.path.slice(0, end + 1))))
      .find(Boolean);
    const keys = dotted(label === undefined ? this.path : [...this.path.slice(0, -1), label]);
    const where = variable ?? [locate(this.path), keys].filter(Boolean).join(': ');
    if (!mistakes.has(where)) mistakes.set(where, printable(where ? `${where}: ${message}` : message));
  }

  expected(what: string, value: unknown): undefined {
    this.addIssue(`expected ${what}, got ${this.show(value)}`);
  }

  get mistakeCount(): number {
    return this.#origin.mistakes.size;
  }

  error(): ConfigError {
    const all = [...this.#origin.mistakes.values()];
    const more = all.length > MOST_SHOWN ? [`and ${all.length - MOST_SHOWN} more mistakes`] : [];
    return new ConfigError([...all.slice(0, MOST_SHOWN), ...more]);
  }

  get #id(): string {
    return JSON.stringify(this.path);
  }
}

export function quote(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
}

function dotted(path: Path): string {
  return path.map((key, index) => (typeof key === 'number' ? `[${key}]` : index === 0 ? key : `.${key}`)).join('');
}

/** Invisible characters are spelled out: they could drive a terminal, and are often the mistake itself. */
function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\u00a0]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
}
