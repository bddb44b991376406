import { type Miss, raise } from '../alerts/events.ts';
import { Table } from '../store/table.ts';
import type { Transaction } from '../store/transaction.ts';
import { audit } from './audit.ts';
import { obeys, widen } from './halt-scope.ts';
import type { FixtureResult, Halt } from './records.ts';
import type { Upstream } from './upstreams.ts';

/** Each halt stands under two keys, its model's name and its endpoint, so that changing either one does not lift it. */
export const halts = new Table<Halt>('halts');
/** The promotion that lifted a halt from a key. A halt that is gone without one was lost. */
export const lifts = new Table<string>('lifts');
/** Each name's latest halt, lifted or not. */
export const latestHalts = new Table<Halt>('latest-halts');
/** Every halt that has stood under a key, by id, for its recall list. */
export const historyOf = (key: string): Table<Omit<Halt, 'evidence'>> => new Table(`halt-history:${key}`);

export function haltKeys({ model, endpoint }: { model: { name: string }; endpoint: string }): string[] {
  return [`name:${model.name}`, `endpoint:${endpoint}`];
}

export function liftId(key: string, halt: Pick<Halt, 'id'>): string {
  return `${halt.id} ${key}`;
}

export function addToHistory(tx: Transaction, key: string, { evidence: _, ...halt }: Halt): void {
  tx.put(historyOf(key), halt.id, halt);
}

export function putHalt(tx: Transaction, key: string, halt: Halt): void {
  tx.put(halts, key, halt);
  addToHistory(tx, key, halt);
}

export function missesOf(results: readonly FixtureResult[]): Miss[] {
  return results.map(({ route, fixture, floor, severity, violations }) => ({
    route,
    fixture,
    floor,
    severity,
    // The rest of a code may be a key that the model made up.
    codes: violations.map(({ code }) => code.replace(/^(extra|duplicate):.*/s, '$1')),
  }));
}

/** A change that stores a halt should outlive a failover, and must not wait for room in a store that holds have filled. */
export function safeguard(tx: Transaction): void {
  tx.replicate = true;
  tx.urgent = true;
}

/** Records and pages a new halt. */
export function announce(tx: Transaction, halt: Halt, now: number): void {
  const { id, model, cause, reason, by, evidence } = halt;
  tx.put(latestHalts, model, halt);
  audit(tx, now, { by: by ?? 'canary', action: 'halt', subject: model, reason });
  raise(tx, { type: 'halt', model, incident: id, cause, reason, by, misses: missesOf(evidence) }, now);
}

/** The halts that stand against a model, as this transaction reads them. */
export async function haltsOn(tx: Transaction, upstream: Upstream): Promise<Halt[]> {
  return (await tx.getMany(halts, haltKeys(upstream))).filter((halt) => halt !== undefined);
}

/** Extends a standing halt to the routes that `proposed` covers. If that stops a route, it is recorded and paged. */
function extend(tx: Transaction, upstream: Upstream, halt: Halt, proposed: Halt, now: number): Halt {
  const wider = widen(halt, proposed);
  const stopped = upstream.bindings.some(({ route }) => obeys(route, wider, upstream) && !obeys(route, halt, upstream));
  const { model, at, cause, reason, by, evidence } = proposed;
  // A halt by hand also stops the routes with no contract, which have no binding.
  if (!stopped) return by && wider !== halt ? { ...wider, widenedAt: at } : wider;
  // A halt by hand records its own act.
  if (!by) audit(tx, now, { by: 'canary', action: 'halt', subject: model, reason });
  raise(tx, { type: 'halt', model, incident: halt.id, cause, reason, by, misses: missesOf(evidence) }, now);
  return { ...wider, widenedAt: at, evidence: [...halt.evidence, ...evidence] };
}

/** Halts a model, and gives the halt that stands. One that was already there stays, and pages again only if it stops another route. */
export async function placeHalt(tx: Transaction, upstream: Upstream, proposed: Halt, now: number): Promise<Halt> {
  const keys = haltKeys(upstream);
  const found = await tx.getMany(halts, keys);
  const first = found.find((standing) => standing !== undefined);
  const halt = first ? extend(tx, upstream, first, proposed, now) : proposed;
  if (halt === proposed) {
    // An earlier release kept no history but the latest halt.
    const previous = await tx.get(latestHalts, upstream.model.name);
    if (previous) addToHistory(tx, keys[0] as string, previous);
    announce(tx, halt, now);
  } else if (halt.widenedAt !== first?.widenedAt) tx.put(latestHalts, upstream.model.name, halt);
  keys.forEach((key, index) => {
    const standing = found[index];
    if (!standing) tx.delete(lifts, liftId(key, halt));
    const next = !standing || standing.id === halt.id ? halt : widen(standing, proposed);
    if (next !== standing) putHalt(tx, key, next);
  });
  safeguard(tx);
  return halt;
}
