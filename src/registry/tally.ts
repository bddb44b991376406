import { type Static, Type } from '@sinclair/typebox';
import type { Model } from '../config/types.ts';
import { Time, timeOf } from '../json/shapes.ts';
import type { Outcome } from '../provider/types.ts';
import { idPrefix } from '../store/id.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { transact } from '../store/transaction.ts';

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
  severities: Type.Array(Type.Object({ route: Type.String(), severity: Type.String(), count: Type.Integer() })),
});
export type Traffic = Static<typeof Traffic>;

export const Hour = Type.Object({ hour: Time, ...Traffic.properties });
export type Hour = Static<typeof Hour>;

export type Purpose = 'live' | 'canary';

const HOUR_MS = 3_600_000;
export const HOURS_KEPT = 14 * 24;

const hoursOf = (model: string): Table<Hour> => new Table(`hours:${model}`);
const totals = new Table<Traffic>('traffic-totals');

const noSpend = (): Spend => ({ calls: 0, faults: 0, latencyMs: 0, inputTokens: 0, outputTokens: 0, cost: 0 });
const noTraffic = (): Traffic => ({
  delivered: 0,
  held: 0,
  fenced: 0,
  live: noSpend(),
  canary: noSpend(),
  severities: [],
});

export function spendOn(model: Model, outcome: Outcome): Pick<Spend, 'inputTokens' | 'outputTokens' | 'cost'> {
  const usage = outcome.kind === 'reply' ? outcome.completion.usage : undefined;
  const inputTokens = Math.max(usage?.prompt_tokens ?? 0, 0);
  const outputTokens = Math.max(usage?.completion_tokens ?? 0, 0);
  const cost = model.price ? (inputTokens * model.price.input + outputTokens * model.price.output) / 1e6 : 0;
  return { inputTokens, outputTokens, cost };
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
    for (const purpose of ['live', 'canary'] as const) {
      for (const key of Object.keys(sum.live) as (keyof Spend)[]) sum[purpose][key] += part[purpose][key];
    }
    for (const { route, severity, count } of part.severities) countSeverity(sum, route, severity, count);
  }
  return sum;
}

/** Each model's traffic, tokens and cost, by the hour and in all, summed over the replicas. */
export class Tally {
  private unwritten = new Map<string, Traffic>();
  private readonly written = new Map<string, Traffic>();
  private writing = new Map<string, Traffic>();
  private readonly deps: { store: Store; now(): number };

  constructor(deps: Tally['deps']) {
    this.deps = deps;
  }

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

  async flush(): Promise<void> {
    const { store, now } = this.deps;
    const parts = this.unwritten;
    this.unwritten = new Map();
    this.writing = parts;
    const start = now() - (now() % HOUR_MS);
    try {
      await transact(store, async (tx) => {
        const add = async ([model, part]: [string, Traffic]): Promise<void> => {
          const hours = hoursOf(model);
          const [hour, total] = await Promise.all([tx.get(hours, idPrefix(start)), tx.get(totals, model)]);
          tx.put(hours, idPrefix(start), { hour: timeOf(start), ...sumTraffic([hour, part]) });
          tx.put(totals, model, sumTraffic([total, part]));
          if (hour) return;
          for await (const { id } of hours.walk(store, { before: idPrefix(start - HOURS_KEPT * HOUR_MS) }))
            tx.delete(hours, id);
        };
        await Promise.all([...parts].map(add));
      });
      for (const [model, part] of parts) this.written.set(model, sumTraffic([part, this.written.get(model)]));
    } catch (error) {
      for (const [model, part] of parts) this.unwritten.set(model, sumTraffic([part, this.unwritten.get(model)]));
      throw error;
    } finally {
      this.writing = new Map();
    }
  }

  /** This process's own traffic since it started, by model. */
  own(): [string, Traffic][] {
    const stages = [this.written, this.writing, this.unwritten];
    const models = new Set(stages.flatMap((stage) => [...stage.keys()]));
    return [...models].map((model) => [model, sumTraffic(stages.map((stage) => stage.get(model)))]);
  }

  /** The hours with any traffic among the last `count`, oldest first. */
  async hours(model: string, count: number): Promise<Hour[]> {
    const { store, now } = this.deps;
    const rows = await hoursOf(model).scan(store, { after: idPrefix(now() - count * HOUR_MS), limit: count + 1 });
    return rows.map(({ value }) => value);
  }

  /** With what this process has yet to write. */
  async report(model: string): Promise<{ lastDay: Traffic; total: Traffic }> {
    const [hours, total] = await Promise.all([this.hours(model, 24), totals.get(this.deps.store, model)]);
    const fresh = this.unwritten.get(model);
    return { lastDay: sumTraffic([...hours, fresh]), total: sumTraffic([total, fresh]) };
  }

  private of(model: string): Traffic {
    let traffic = this.unwritten.get(model);
    if (!traffic) {
      traffic = noTraffic();
      this.unwritten.set(model, traffic);
    }
    return traffic;
  }
}
