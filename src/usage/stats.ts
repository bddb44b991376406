import type { Model } from '../config/types.ts';
import { timeOf } from '../json/shapes.ts';
import { idPrefix, newId } from '../store/id.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import type { Outcome } from '../upstream/types.ts';
import { type Charge, costOf } from './cost.ts';
import { HOUR_MS } from './period.ts';
import { claimBatch, dropExpired, receipts } from './receipts.ts';
import {
  ClientUsage,
  countSeverity,
  type Hour,
  noTraffic,
  type Purpose,
  Requests,
  sumOf,
  sumTraffic,
  type Traffic,
} from './traffic.ts';

export { HOURS_KEPT } from './receipts.ts';

export function spendOn(model: Model, outcome: Outcome): ReturnType<typeof costOf> {
  return costOf(model.price, outcome.kind === 'reply' ? outcome.completion.usage : undefined);
}

const hoursOf = (model: string): Table<Hour> => new Table(`hours:${model}`);
const totals = new Table<Traffic>('traffic-totals');
const routeHoursOf = (route: string): Table<Requests> => new Table(`route-hours:${route}`);
const clientHoursOf = (client: string): Table<ClientUsage> => new Table(`client-hours:${client}`);

function entryOf<T>(counts: Map<string, T>, name: string, zero: () => T): T {
  const entry = counts.get(name) ?? zero();
  counts.set(name, entry);
  return entry;
}

/** Counts that are written in one transaction. */
interface Counts {
  models: Map<string, Traffic>;
  routes: Map<string, Requests>;
  clients: Map<string, ClientUsage>;
}

interface Batch extends Counts {
  id: string;
  at: number;
}

const noCounts = (): Counts => ({ models: new Map(), routes: new Map(), clients: new Map() });

async function amendHour<T>(tx: Transaction, table: Table<T>, hour: number, amend: (was?: T) => T): Promise<void> {
  const was = await tx.get(table, idPrefix(hour));
  tx.put(table, idPrefix(hour), amend(was));
  if (!was) await dropExpired(tx, table, hour);
}

async function addBatch(tx: Transaction, { at, models, routes, clients }: Batch): Promise<void> {
  const hour = at - (at % HOUR_MS);
  await Promise.all([
    ...[...models].flatMap(([model, part]) => [
      amendHour(tx, hoursOf(model), hour, (was) => ({ hour: timeOf(hour), ...sumTraffic([was, part]) })),
      tx.get(totals, model).then((total) => tx.put(totals, model, sumTraffic([total, part]))),
    ]),
    ...[...routes].map(([route, part]) =>
      amendHour(tx, routeHoursOf(route), hour, (was) => sumOf(Requests, [was, part])),
    ),
    ...[...clients].map(([client, part]) =>
      amendHour(tx, clientHoursOf(client), hour, (was) => sumOf(ClientUsage, [was, part])),
    ),
  ]);
}

/** The traffic and cost of each model, route and client, by the hour and summed over the replicas. */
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

  count(model: string, what: 'steps' | 'badSteps' | 'unchecked'): void {
    this.of(model)[what]++;
  }

  held(model: string): void {
    this.of(model).held++;
  }

  /** Counts a request by what its client got. */
  ended(route: string, outcome: keyof Requests): void {
    entryOf(this.unwritten.routes, route, () => sumOf(Requests, []))[outcome]++;
  }

  endedFor(client: string, outcome: keyof Requests): void {
    this.ofClient(client)[outcome]++;
  }

  charged(client: string, { inputTokens, outputTokens, cost, estimated }: Charge): void {
    const usage = this.ofClient(client);
    usage.inputTokens += inputTokens;
    usage.outputTokens += outputTokens;
    usage.cost += cost;
    if (estimated) usage.estimatedCalls++;
  }

  /** Calls must not overlap. */
  async flush(): Promise<void> {
    if (this.pending) await this.write(this.pending);
    if (Object.values(this.unwritten).every(({ size }) => size === 0)) return;
    const now = this.deps.now();
    this.pending = { id: newId(now), at: now, ...this.unwritten };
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
    return sumOf(Requests, [...hours, ...(await this.unstored()).map(({ routes }) => routes.get(route))]);
  }

  /** A client's usage in the last `count` hours, with what this process has yet to write. */
  async usageOf(client: string, count: number): Promise<ClientUsage> {
    const hours = await this.lastHours(clientHoursOf(client), count);
    return sumOf(ClientUsage, [...hours, ...(await this.unstored()).map(({ clients }) => clients.get(client))]);
  }

  private async write(batch: Batch): Promise<void> {
    await transact(this.deps.store, async (tx) => {
      if (await claimBatch(tx, batch, this.lastReceipt)) await addBatch(tx, batch);
    });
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
    return entryOf(this.unwritten.models, model, noTraffic);
  }

  private ofClient(client: string): ClientUsage {
    return entryOf(this.unwritten.clients, client, () => sumOf(ClientUsage, []));
  }
}
