import type { Entry, Range, Row, Store } from './store.ts';

const PAGE = 500;

const parsed = <T>({ id, value }: Entry): { id: string; value: T } => ({ id, value: JSON.parse(value) as T });

/** A table whose rows are JSON of one type. */
export class Table<T> {
  constructor(readonly name: string) {}

  row(id: string): Row {
    return { table: this.name, id };
  }

  decode(text: string | undefined): T | undefined {
    return text === undefined ? undefined : (JSON.parse(text) as T);
  }

  async get(store: Store, id: string): Promise<T | undefined> {
    return (await this.getMany(store, [id]))[0];
  }

  async getMany(store: Store, ids: readonly string[]): Promise<(T | undefined)[]> {
    return (await store.get(ids.map((id) => this.row(id)))).map((text) => this.decode(text));
  }

  async scan(store: Store, range: Range): Promise<{ id: string; value: T }[]> {
    return (await store.scan(this.name, range)).map(parsed<T>);
  }

  /** One page, and the id to go on from if there is more. */
  async page(store: Store, range: Range): Promise<{ rows: { id: string; value: T }[]; next: string | null }> {
    const found = await this.scan(store, { ...range, limit: range.limit + 1 });
    const rows = found.slice(0, range.limit);
    return { rows, next: found.length > range.limit ? (rows.at(-1)?.id ?? null) : null };
  }

  /** Every row in the range, a page at a time. A row is parsed only when the caller gets to it. */
  async *walk(store: Store, range: Partial<Range> = {}): AsyncGenerator<{ id: string; value: T }> {
    let next: Range = { limit: PAGE, ...range };
    for (;;) {
      const page = await store.scan(this.name, next);
      for (const entry of page) yield parsed<T>(entry);
      const last = page.at(-1);
      if (!last || page.length < next.limit) return;
      next = { ...next, [next.reverse ? 'before' : 'after']: last.id };
    }
  }

  async all(store: Store, range: Partial<Range> = {}): Promise<Map<string, T>> {
    const rows = new Map<string, T>();
    for await (const { id, value } of this.walk(store, range)) rows.set(id, value);
    return rows;
  }
}
