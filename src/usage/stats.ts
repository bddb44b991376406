import { type Static, Type } from '@sinclair/typebox';
import type { Model } from '../config/types.ts';
import { Time, timeOf } from '../json/shapes.ts';
import { idPrefix, newId } from '../store/id.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import type { Outcome } from '../upstream/types.ts';
import { costOf } from './cost.ts';

const Spend = Type.Object({
  calls: Type.Integer(),
  faults: Type.Integer(),
  latencyMs: Type.Number({ description: 'Summed over the calls' }),
  inputTokens: Type.Number(),
  outputTokens: Type.Number(),
  cost: Type.Number({ description: "In the currency of the model's `price`" }),
});
type Spend = Static<typeof Spend>;

export const Traffic = Type.Object({
  delivered: Type.Integer(),
  held: Type.Integer({ description: 'Live replies that broke the contract or refused' }),
  fenced: Type.Integer({ description: 'Delivered replies that came in a fence: a warning' }),
  live: Spend,
  canary: Spend,
  check: Type.Object(Spend.properties, { description: 'Cross-checks, second opinions and the unheard sample' }),
  shadow: Spend,
  severities: Type.Array(Type.Object({ route: Type.String(), severity: Type.String(), count: Type.Integer() })),
});
export type Traffic = Static<typeof Traffic>;

export const Hour = Type.Object({ hour: Time, ...Traffic.properties });
export type Hour = Static<typeof Hour>;

export const Requests = Type.Object({
  delivered: Type.Integer(),
  held: Type.Integer({ description: 'For any reason, an outage included' }),
  refused: Type.Integer({ description: 'Answered with an error, and not queued' }),
});
export type Requests = Static<typeof Requests>;

const PURPOSES = ['live', 'canary', 'check', 'shadow'] as const;
export type Purpose = (typeof PURPOSES)[number];

const HOUR_MS = 3_600_000;
export const HOURS_KEPT = 14 * 24;

const hoursOf = (model: string): Table<Hour> => new Table(`hours:${model}`);
const totals = new Table<Traffic>('traffic-totals');
const routeHoursOf = (route: string): Table<Requests> => new Table(`route-hours:${route}`);
/** The id of each process's latest batch. */
const receipts = new Table<true>('tally-receipts');

const noSpend = (): Spend => ({ calls: 0, faults: 0, latencyMs: 0, inputTokens: 0, outputTokens: 0, cost: 0 });
const noTraffic = (): Traffic => ({
  delivered: 0,
  held: 0,
  fenced: 0,
  live: noSpend(),
  canary: noSpend(),
  check: noSpend(),
  shadow: noSpend(),
  severities: [],
});

export function spendOn(model: Model, outcome: Outcome): Pick<Spend, 'inputTokens' | 'outputTokens' | 'cost'> {
  return costOf(model.price, outcome.kind === 'reply' ? outcome.completion.usage : undefined);
}

function countSeverity({ severities }: Traffic, route: string, severity: string, count: number): void {
  const row = severities.find((seen) => seen.route === route && seen.severity === severity);
  if (row) row.count += count;
  else severities.push({ route, severity, count });
}

function sumTraffic(parts: readonly (Traffic | undefined)[]): Traffic {
  const sum = noTraffic();
  for (const part of parts.filter((each) => each !== undefined)) {
    for (const key of ['delivered', 'held', 'fenced'] as const) sum[key] += part[key];
    // A stored row may lack a purpose.
    for (const purpose of PURPOSES.filter((each) => each in part)) {
      for (const key of Object.keys(sum.live) as (keyof Spend)[]) sum[purpose][key] += part[purpose][key];
    }
    for (const { route, severity, count } of part.severities) countSeverity(sum, route, severity, count);
  }
  return sum;
}

function sumRequests(parts: readonly (Requests | undefined)[]): Requests {
  const sum = (key: keyof Requests): number => parts.reduce((total, part) => total + (part?.[key] ?? 0), 0);
  return { delivered: sum('delivered'), held: sum('held'), refused: sum('refused') };
}

/** Counts that are written in one transaction. */
interface Counts {
  models: Map<string, Traffic>;
  routes: Map<string, Requests>;
}

interface Batch extends Counts {
  id: string;
  /** The start of the hour that it is counted in. */
  hour: number;
}

const noCounts = (): Counts => ({ models: new Map(), routes: new Map() });

async function dropExpired<T>(tx: Transaction, table: Table<T>, hour: number): Promise<void> {
  for await (const { id } of table.walk(tx.store, { before: idPrefix(hour - HOURS_KEPT * HOUR_MS) }))
    tx.delete(table, id);
}

async function amendHour<T>(tx: Transaction, table: Table<T>, hour: number, amend: (was?: T) => T): Promise<void> {
  const was = await tx.get(table, idPrefix(hour));
  tx.put(table, idPrefix(hour), amend(was));
  if (!was) await dropExpired(tx, table, hour);
}

/** Adds a batch to the stored counts, unless its receipt shows that an earlier try did. */
async function addBatch(tx: Transaction, { id, hour, models, routes }: Batch, previous?: string): Promise<void> {
  if (await tx.get(receipts, id)) return;
  tx.put(receipts, id, true);
  if (previous) tx.delete(receipts, previous);
  else await dropExpired(tx, receipts, hour);
  await Promise.all([
    ...[...models].flatMap(([model, part]) => [
      amendHour(tx, hoursOf(model), hour, (was) => ({ hour: timeOf(hour), ...sumTraffic([was, part]) })),
      tx.get(totals, model).then((total) => tx.put(totals, model, sumTraffic([total, part]))),
    ]),
    ...[...routes].map(([route, part]) => amendHour(tx, routeHoursOf(route), hour, (was) => sumRequests([was, part]))),
  ]);
}

/** Each model's traffic, tokens and cost, and how each route's requests ended, by the hour and summed over the replicas. */
export class UsageStats {
  private unwritten = noCounts();
  /** Sent, and not acknowledged. The store may have it, so it is sent again unchanged. */
  private pending: Batch | undefined;
  private lastReceipt: string | undefined;

  constructor(private readonly deps: { store: Store; now(): number }) {}

  called(model: Model, purpose: Purpose, outcome: Outcome): void {
    const spend = this.of(model.name)[purpose];
    const { inputTokens, outputTokens, cost } = spendOn(model, outcome);
    spend.calls++;
    if (outcome.kind === 'fault') spend.faults++;
    spend.latencyMs += outcome.latencyMs;
    spend.inputTokens += inputTokens;
    spend.outputTokens += outputTokens;
    spend.cost += cost;
  }

  delivered(model: string, route: string, severity: string | undefined, fenced: boolean): void {
    const traffic = this.of(model);
    traffic.delivered++;
    if (fenced) traffic.fenced++;
    if (severity !== undefined) countSeverity(traffic, route, severity, 1);
  }

  held(model: string): void {
    this.of(model).held++;
  }

  /** Counts a request by what its client got. */
  ended(route: string, outcome: keyof Requests): void {
    const { routes } = this.unwritten;
    const requests = routes.get(route) ?? sumRequests([]);
    requests[outcome]++;
    routes.set(route, requests);
  }

  /** Calls must not overlap. */
  async flush(): Promise<void> {
    if (this.pending) await this.write(this.pending);
    if (this.unwritten.models.size + this.unwritten.routes.size === 0) return;
    const now = this.deps.now();
    this.pending = { id: newId(now), hour: now - (now % HOUR_MS), ...this.unwritten };
    this.unwritten = noCounts();
    await this.write(this.pending);
  }

  /** The hours with any traffic among the last `count`, oldest first. */
  async hours(model: string, count: number): Promise<Hour[]> {
    return (await this.lastHours(hoursOf(model), count)).map((hour) => ({ ...noTraffic(), ...hour }));
  }

  /** With what this process has yet to write. */
  async report(model: string): Promise<{ lastDay: Traffic; total: Traffic }> {
    const [hours, total] = await Promise.all([this.hours(model, 24), totals.get(this.deps.store, model)]);
    const fresh = (await this.unstored()).map(({ models }) => models.get(model));
    return { lastDay: sumTraffic([...hours, ...fresh]), total: sumTraffic([total, ...fresh]) };
  }

  /** A route's requests of the last day, with what this process has yet to write. */
  async requests(route: string): Promise<Requests> {
    const hours = await this.lastHours(routeHoursOf(route), 24);
    return sumRequests([...hours, ...(await this.unstored()).map(({ routes }) => routes.get(route))]);
  }

  private async write(batch: Batch): Promise<void> {
    await transact(this.deps.store, (tx) => addBatch(tx, batch, this.lastReceipt));
    this.lastReceipt = batch.id;
    this.pending = undefined;
  }

  /** Call it after reading the stored counts, so that no batch is in both. */
  private async unstored(): Promise<Counts[]> {
    const { pending, unwritten } = this;
    return pending && !(await receipts.get(this.deps.store, pending.id)) ? [pending, unwritten] : [unwritten];
  }

  private async lastHours<T>(table: Table<T>, count: number): Promise<T[]> {
    const { store, now } = this.deps;
    const rows = await table.scan(store, { after: idPrefix(now() - count * HOUR_MS), limit: count + 1 });
    return rows.map(({ value }) => value);
  }

  private of(model: string): Traffic {
    let traffic = this.unwritten.models.get(model);
    if (!traffic) {
      traffic = noTraffic();
      this.unwritten.models.set(model, traffic);
    }
    return traffic;
  }
}
