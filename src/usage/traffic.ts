import { type Static, type TObject, Type } from '@sinclair/typebox';
import { Time } from '../json/shapes.ts';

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
  steps: Type.Integer({ description: "Delivered replies that were an agent's steps" }),
  badSteps: Type.Integer({ description: "Steps whose arguments broke the request's schema for the tool" }),
  unchecked: Type.Integer({ description: 'Replies delivered on a route with a contract that had nothing to judge' }),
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

export const ClientUsage = Type.Object({
  ...Requests.properties,
  ...Type.Pick(Spend, ['inputTokens', 'outputTokens', 'cost']).properties,
  estimatedCalls: Type.Integer({ description: 'Calls that reported no tokens, and were counted by their size' }),
});
export type ClientUsage = Static<typeof ClientUsage>;

const noSpend = (): Spend => ({ calls: 0, faults: 0, latencyMs: 0, inputTokens: 0, outputTokens: 0, cost: 0 });
export const noTraffic = (): Traffic => ({
  delivered: 0,
  held: 0,
  fenced: 0,
  steps: 0,
  badSteps: 0,
  unchecked: 0,
  live: noSpend(),
  canary: noSpend(),
  check: noSpend(),
  shadow: noSpend(),
  severities: [],
});

export function countSeverity({ severities }: Traffic, route: string, severity: string, count: number): void {
  const row = severities.find((seen) => seen.route === route && seen.severity === severity);
  if (row) row.count += count;
  else severities.push({ route, severity, count });
}

export function sumTraffic(parts: readonly (Traffic | undefined)[]): Traffic {
  const sum = noTraffic();
  for (const part of parts.filter((each) => each !== undefined)) {
    for (const key of ['delivered', 'held', 'fenced', 'steps', 'badSteps', 'unchecked'] as const)
      sum[key] += part[key] ?? 0;
    // A stored row may lack a purpose.
    for (const purpose of PURPOSES.filter((each) => each in part)) {
      for (const key of Object.keys(sum.live) as (keyof Spend)[]) sum[purpose][key] += part[purpose][key];
    }
    for (const { route, severity, count } of part.severities) countSeverity(sum, route, severity, count);
  }
  return sum;
}

/** Sums each field of a schema whose fields are all numbers. */
export function sumOf<T extends TObject>(schema: T, parts: readonly (Static<T> | undefined)[]): Static<T> {
  const sum = (key: string): number => parts.reduce((total, part) => total + Number(part?.[key] ?? 0), 0);
  return Object.fromEntries(Object.keys(schema.properties).map((key) => [key, sum(key)]));
}
