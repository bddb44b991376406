import type { Model, Route } from '../config/types.ts';
import { digest } from '../json/digest.ts';
import type { HoldReason } from '../queue/item.ts';
import { idPrefix, newId } from '../store/id.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { transact } from '../store/transaction.ts';
import type { Outcome } from '../upstream/types.ts';
import { HOUR_MS } from '../usage/period.ts';
import { HOURS_KEPT, spendOn } from '../usage/stats.ts';

/** A model can make up any number of keys, and each is a code. */
const MAX_CODES = 100;

/** Calls that a model answered, summed. */
export interface Spend {
  calls: number;
  latencyMs: number;
  cost: number;
}

export interface ShadowCounts {
  asked: number;
  faults: number;
  /** Sampled and not asked: it could not take the request, or had no room. */
  skipped: number;
  violations: number;
  codes: Record<string, number>;
  /** Of the requests that it answered: the route's model broke the contract, or only one of the two did. */
  liveViolations: number;
  onlyShadowBroke: number;
  onlyLiveBroke: number;
  lower: number;
  same: number;
  higher: number;
  /** Another label, under a contract with no severity. */
  different: number;
  /** Compared pairs in which either reply is above the lowest severity. */
  findings: number;
  agreedSevere: number;
  spend: Spend;
}

export interface RouteCounts {
  requests: number;
  /** How many of those came while the route was observing. */
  observed: number;
  delivered: number;
  held: Partial<Record<HoldReason, number>>;
  retried: number;
  refused: number;
  /** Held requests, by each violation code that they had. */
  codes: Record<string, number>;
  /** Kept only on a route with a shadow. */
  spend: Spend;
  /** By `shadowKey`. */
  shadows: Record<string, ShadowCounts>;
}

/** One process's counts for one hour and one contract. No other process writes the row, so writing it twice does no harm. */
interface Row {
  contract: string;
  counts: RouteCounts;
}

const rowsOf = (route: string): Table<Row> => new Table(`report-hours:${route}`);

const noSpend = (): Spend => ({ calls: 0, latencyMs: 0, cost: 0 });

const noRouteCounts = (): RouteCounts => ({
  ...{ requests: 0, observed: 0, delivered: 0, held: {}, retried: 0, refused: 0 },
  ...{ codes: {}, spend: noSpend(), shadows: {} },
});

export const noShadowCounts = (): ShadowCounts => ({
  ...{ asked: 0, faults: 0, skipped: 0, violations: 0, liveViolations: 0, onlyShadowBroke: 0, onlyLiveBroke: 0 },
  ...{ lower: 0, same: 0, higher: 0, different: 0, findings: 0, agreedSevere: 0, codes: {}, spend: noSpend() },
});

/** Another model under the same name starts from nothing. */
export function shadowKey({ name, provider, id, params }: Model): string {
  return digest([name, provider.baseUrl, provider.query, id, params]);
}

export function countSpend(spend: Spend, model: Model, outcome: Outcome): void {
  spend.calls++;
  spend.latencyMs += outcome.latencyMs;
  spend.cost += spendOn(model, outcome).cost;
}

export function countCodes(codes: Record<string, number>, violations: readonly { code: string }[]): void {
  const full = Object.keys(codes).length >= MAX_CODES;
  const keys = violations.map(({ code }) => (full && !(code in codes) ? code.replace(/:.*/, ':*') : code));
  for (const key of new Set(keys)) codes[key] = (codes[key] ?? 0) + 1;
}

function addTo(sum: object, part: object): void {
  const into = sum as Record<string, number | object | undefined>;
  for (const [key, value] of Object.entries(part)) {
    if (typeof value === 'number') into[key] = ((into[key] as number | undefined) ?? 0) + value;
    else {
      into[key] ??= {};
      addTo(into[key] as object, value);
    }
  }
}

/** What the reports count, by route and hour. It is kept in memory, and written in the background. */
export class ReportCounts {
  private readonly current = new Map<string, Row & { id: string; route: string; hour: number }>();
  private readonly unwritten = new Set<Row & { id: string; route: string }>();

  constructor(private readonly deps: { store: Store; now(): number }) {}

  /** This hour's counts, for the caller to add to before it next waits. */
  of({ name: route, contract }: Route): RouteCounts {
    const now = this.deps.now();
    const hour = Math.floor(now / HOUR_MS);
    const hash = contract?.hash ?? '';
    let row = this.current.get(route);
    if (row?.hour !== hour || row.contract !== hash) {
      row = { id: newId(now), route, hour, contract: hash, counts: noRouteCounts() };
      this.current.set(route, row);
    }
    this.unwritten.add(row);
    return row.counts;
  }

  /** Calls must not overlap. */
  async flush(): Promise<void> {
    const rows = [...this.unwritten];
    this.unwritten.clear();
    try {
      await transact(this.deps.store, (tx) => {
        for (const { id, route, contract, counts } of rows) tx.put(rowsOf(route), id, { contract, counts });
      });
    } catch (error) {
      for (const row of rows) this.unwritten.add(row);
      throw error;
    }
  }

  /** Summed over all replicas from the hour that starts at `since`. `earlier` is the requests under other contracts. */
  async load({ name, contract }: Route, since: number): Promise<{ counts: RouteCounts; earlier: number }> {
    const counts = noRouteCounts();
    let earlier = 0;
    const add = (row: Row): void => {
      if (row.contract === contract?.hash) addTo(counts, row.counts);
      else earlier += row.counts.requests;
    };
    // This process's own row is newer in memory than in the store.
    const own = this.current.get(name);
    const after = idPrefix(since);
    for await (const { id, value } of rowsOf(name).walk(this.deps.store, { after, limit: 100 }))
      if (id !== own?.id) add(value);
    if (own && own.id > after) add(own);
    return { counts, earlier };
  }

  async expire(route: string): Promise<void> {
    const { store, now } = this.deps;
    const table = rowsOf(route);
    const old = await store.scan(table.name, { before: idPrefix(now() - (HOURS_KEPT + 1) * HOUR_MS), limit: 500 });
    await transact(store, (tx) => {
      for (const { id } of old) tx.delete(table, id);
    });
  }
}
