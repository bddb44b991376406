import { type Static, Type } from '@sinclair/typebox';
import { raise } from '../alerts/events.ts';
import type { Route } from '../config/types.ts';
import { Public, Time } from '../json/shapes.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import type { Transaction } from '../store/transaction.ts';
import { audit } from './audit.ts';
import { haltKeys, halts, putHalt, safeguard } from './halts.ts';
import type { Halt } from './records.ts';
import type { Upstream } from './upstreams.ts';

/** A halt from one route, on the evidence of live traffic. It is stored among the halts, so it is restored as they are. */
export interface Suspension extends Halt {
  route: string;
  /** The other routes that were configured then. */
  otherRoutes: string[];
  /** Where its recall list starts. A clean run cannot vouch for such a model. */
  since: string;
  /** The test that it failed, and how it used to do in each beside its peers, for judging its unheard sample. */
  failed: { evidenceId: string; test: number; usualShares: number[] };
}

/** How a suspended model's latest unheard replies compare with those that were delivered. */
export const UnheardSample = Type.Object({
  asked: Type.Integer(),
  violations: Type.Integer(),
  lower: Type.Integer(),
  same: Type.Integer(),
  higher: Type.Integer(),
  otherLabel: Type.Integer({ description: 'As severe, with another label' }),
  objection: Type.Optional(Public(Type.String({ description: 'Why it does not back a promotion' }))),
});
export type UnheardSample = Static<typeof UnheardSample>;

export const SuspensionState = Type.Object({
  id: Type.String(),
  route: Type.String(),
  at: Time,
  reason: Public(Type.String()),
  sample: UnheardSample,
});
export type SuspensionState = Static<typeof SuspensionState>;

export const NO_SAMPLE: UnheardSample = {
  asked: 0,
  violations: 0,
  lower: 0,
  same: 0,
  higher: 0,
  otherLabel: 0,
  objection: 'It has answered no live request unheard yet.',
};

/** A reply that was confirmed just before a halt is entered just after it, and by another replica's clock. */
export const LATE_ENTRY_MS = 1000;

/** By the suspension's id. */
export const unheardSamples = new Table<UnheardSample>('unheard-samples');
/** When each endpoint was last suspended. */
const lastSuspended = new Table<string>('last-suspended');

export async function loadSuspensionStates(store: Store, standing: readonly Suspension[]): Promise<SuspensionState[]> {
  if (standing.length === 0) return [];
  const samples = await unheardSamples.getMany(
    store,
    standing.map(({ id }) => id),
  );
  return standing.map(({ id, route, at, reason }, index) => ({
    id,
    route,
    at,
    reason,
    sample: samples[index] ?? NO_SAMPLE,
  }));
}

export function isSuspension(halt: Omit<Halt, 'evidence'>): halt is Suspension {
  return halt.route !== undefined;
}

/** As a halt does, it stands under the model's name and under its endpoint. */
export function suspensionKeys(route: string, model: Parameters<typeof haltKeys>[0]): string[] {
  return haltKeys(model).map((key) => `route:${route} ${key}`);
}

/** The suspensions that stand against a model, on any route. */
export function suspensionsIn(all: ReadonlyMap<string, Halt>, upstream: Parameters<typeof haltKeys>[0]): Suspension[] {
  const found = new Map<string, Suspension>();
  for (const [key, halt] of all) {
    if (isSuspension(halt) && suspensionKeys(halt.route, upstream).includes(key)) found.set(halt.id, halt);
  }
  return [...found.values()];
}

/** One whose route is no longer configured covers the routes that are new since, or renaming a route would lift it. */
export function covers({ route, otherRoutes }: Suspension, { name }: Route, { routeNames }: Upstream): boolean {
  return route === name || !(routeNames.has(route) || otherRoutes.includes(name));
}

/** Whether a suspension stands against a model on a route, as this transaction reads it. */
export async function isSuspended(tx: Transaction, route: Route, upstream: Upstream): Promise<boolean> {
  return (await tx.getMany(halts, suspensionKeys(route.name, upstream))).some(Boolean);
}

/** For a stored answer, which is then asked for again. It may be dated just after the suspension that it raced. */
export async function wasSuspendedSince(store: Store, source: { endpoint: string; at: string }): Promise<boolean> {
  const at = await lastSuspended.get(store, source.endpoint);
  return at !== undefined && Date.parse(at) + LATE_ENTRY_MS >= Date.parse(source.at);
}

/** Stores, records and pages a new suspension. */
export function placeSuspension(tx: Transaction, upstream: Upstream, suspension: Suspension, now: number): void {
  const { id, model, route, reason, at } = suspension;
  for (const key of suspensionKeys(route, upstream)) putHalt(tx, key, suspension);
  tx.put(lastSuspended, upstream.endpoint, at);
  audit(tx, now, { by: 'gateway', action: 'suspend', subject: model, reason });
  raise(tx, { type: 'suspension', model, route, incident: id, reason }, now);
  safeguard(tx);
}
