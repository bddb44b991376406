/**
 * Tables of text, ordered by id, with one atomic compare-and-write. A store keeps and swaps data; every rule lives above it.
 * Table names hold no NUL, and a table name with an id stays under 1,000 bytes. Ids sort by their UTF-8 bytes.
 * Every method settles within a few seconds, and rejects with `StoreUnavailable` when the store cannot do it.
 */
export interface Store {
  /** Which store this is, for people. It holds no credentials. */
  readonly description: string;
  /** Changes when another server, or a restarted one, takes over. It may lack commits that the last one acknowledged. */
  incarnation(): string;
  /** Sees every commit, by any process, that finished before the call. */
  get(rows: readonly Row[]): Promise<(string | undefined)[]>;
  scan(table: string, range: Range): Promise<Entry[]>;
  /** The number of rows, in constant time. */
  count(table: string): Promise<number>;
  /** Makes all the writes, durably, if all the checks hold; otherwise makes none and answers false. After a rejection the outcome is unknown. */
  commit(change: Change): Promise<boolean>;
  /** Settings or troubles of the store that put halts and holds at risk, in words. */
  warnings(): Promise<string[]>;
  close(): Promise<void>;
}

export interface Row {
  table: string;
  id: string;
}

export interface Entry {
  id: string;
  value: string;
}

/** Both bounds are exclusive. `reverse` starts from the highest id between them. */
export interface Range {
  after?: string | undefined;
  before?: string | undefined;
  limit: number;
  reverse?: boolean;
}

export interface Change {
  checks: readonly Check[];
  writes: readonly Write[];
  /** Also wait, briefly, for a replica of the store to have it. */
  replicate?: boolean;
  /** Take it even past the store's memory limit. Only for changes that are small and few. */
  urgent?: boolean;
}

/** `equals` undefined means that the row is absent. For `atMost`, an absent counter is 0. */
export type Check = Row & ({ kind: 'equals'; value: string | undefined } | { kind: 'atMost'; amount: number });

/** `add` treats the row as a whole-number counter that starts at 0. */
export type Write = Row & ({ kind: 'put'; value: string } | { kind: 'delete' } | { kind: 'add'; amount: number });

/** The message names the store and the cause, and holds no credentials or stored data. */
export class StoreUnavailable extends Error {}

/** The store refused a write for want of memory, and would take it if rows were deleted. */
export class StoreFull extends StoreUnavailable {}
