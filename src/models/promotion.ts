import { raise } from '../alerts/events.ts';
import { newId } from '../store/id.ts';
import type { Transaction } from '../store/transaction.ts';
import { audit } from './audit.ts';
import { NEWCOMER, PROMOTED } from './decision.ts';
import { haltKeys, halts, liftId, lifts } from './halts.ts';
import { recordFor, vouchedFor } from './proof.ts';
import { type BindingState, bindingStates, type Halt } from './records.ts';
import type { Registry, StandingChange } from './registry.ts';
import { isProven } from './snapshot.ts';
import { covers, loadSuspensionStates, type Suspension, type SuspensionState, suspensionsIn } from './suspension.ts';
import { twinsOf, type Upstream } from './upstreams.ts';

export type Promotion =
  { kind: 'promoted'; forced: boolean } | { kind: 'already_active' } | { kind: 'unsupported'; objection: string };

/** Why the canary's runs do not back a promotion, if they do not. `records` are in the order of `upstream.bindings`. */
function objectionFromRuns(
  upstream: Upstream,
  standing: readonly Halt[],
  records: readonly (BindingState | undefined)[],
): string | undefined {
  if (standing.length === 0) return 'It has had no clean run.';
  // Where a model is only observed, its runs speak only if it has nothing to prove elsewhere.
  const enforced = upstream.bindings.some(({ needsProof }) => needsProof);
  const examined = upstream.bindings.flatMap((binding, index) => {
    if (binding.observed && enforced) return [];
    const conclusive = recordFor(binding, records[index])?.conclusive;
    return binding.needsProof || conclusive ? [conclusive] : [];
  });
  if (examined.length === 0) return 'Its routes have no fixtures, so no run can speak for it.';
  if (examined.some((run) => run && run.verdict !== 'clean')) return 'Its latest conclusive run was not clean.';
  if (examined.some((run) => !standing.every(({ id }) => run?.haltsSeen.includes(id)))) {
    return 'It has had no clean run that started after the halt.';
  }
  return undefined;
}

/**
 * Why the evidence does not back a promotion, if it does not. A suspension needs a sound unheard sample, unless the canary
 * has halted the model too: then its fixtures do show the fault, and a clean run shows that it is mended.
 */
export function objectionTo(
  upstream: Upstream,
  standing: readonly Halt[],
  records: readonly (BindingState | undefined)[],
  suspensions: readonly SuspensionState[],
): string | undefined {
  const needsRun = standing.length > 0 || !isProven(upstream, records);
  const fromRuns = needsRun ? objectionFromRuns(upstream, standing, records) : undefined;
  if (fromRuns || standing.some(({ cause }) => cause !== 'manual')) return fromRuns;
  return suspensions.find(({ sample }) => sample.objection)?.sample.objection;
}

/** Gives the ids of the halts that it lifted. */
async function lift(tx: Transaction, keys: readonly string[], promotion: string): Promise<string[]> {
  return (await tx.getMany(halts, keys)).flatMap((halt, index) => {
    if (!halt) return [];
    const key = keys[index] as string;
    tx.delete(halts, key);
    tx.put(lifts, liftId(key, halt), promotion);
    return [halt.id];
  });
}

/** The keys of names that carry this halt and are not configured now. Left halted, they would stop the model if they came back. */
async function formerNames(tx: Transaction, { upstreams }: Registry, { id }: Halt): Promise<string[]> {
  const inUse = [...upstreams.values()].flatMap(haltKeys);
  const all = [...(await halts.all(tx.store))];
  return all.flatMap(([key, halt]) => (halt.id === id && key.startsWith('name:') && !inUse.includes(key) ? key : []));
}

/** Lifts suspensions under every key that they stand under, and starts the model anew on the routes that they covered. */
async function liftSuspensions(
  { tx, loadBindings }: StandingChange,
  names: readonly Upstream[],
  suspensions: readonly Suspension[],
  promotion: string,
): Promise<string[]> {
  const ids = suspensions.map(({ id }) => id);
  const keys = [...(await halts.all(tx.store))].flatMap(([key, { id }]) => (ids.includes(id) ? key : []));
  for (const upstream of names) {
    const records = await loadBindings(upstream);
    upstream.bindings.forEach(({ key, route }, index) => {
      if (!suspensions.some((suspension) => covers(suspension, route, upstream))) return;
      const { halted: _, ...record } = { ...NEWCOMER, ...records[index] };
      tx.put(bindingStates, key, { ...record, weight: PROMOTED.weight, promotion });
    });
  }
  return lift(tx, keys, promotion);
}

/** The only way out of a halt or a suspension. */
export function promote(
  registry: Registry,
  upstream: Upstream,
  act: { by: string; reason: string; force: boolean },
): Promise<Promotion> {
  return registry.edit(async (edit): Promise<Promotion> => {
    const { tx, now, loadBindings } = edit;
    const found = await tx.getMany(halts, haltKeys(upstream));
    const standing = found.filter((halt) => halt !== undefined);
    const records = await loadBindings(upstream);
    const suspensions = suspensionsIn(await halts.all(tx.store), upstream);
    const wasActive = standing.length === 0 && isProven(upstream, records);
    if (wasActive && suspensions.length === 0) return { kind: 'already_active' };
    const objection = objectionTo(upstream, standing, records, await loadSuspensionStates(tx.store, suspensions));
    if (objection && !act.force) return { kind: 'unsupported', objection };

    tx.urgent = true;
    const promotion = newId(now);
    const { by, reason } = act;
    const forced = objection !== undefined;
    // Other names for a halted endpoint are the same model, so they come back with it, each on its own last run.
    const [, endpointHalt] = found;
    const twins = endpointHalt ? twinsOf(registry.upstreams, upstream) : [];
    const names = [upstream, ...twinsOf(registry.upstreams, upstream)];
    const incidents = new Set(await liftSuspensions(edit, names, suspensions, promotion));
    const action = forced ? 'force_promote' : 'promote';
    if (wasActive) audit(tx, now, { by, action, subject: upstream.model.name, reason });
    for (const freed of wasActive ? [] : [upstream, ...twins]) {
      for (const id of await lift(tx, haltKeys(freed), promotion)) incidents.add(id);
      const own = await loadBindings(freed);
      freed.bindings.forEach((binding, index) => {
        const proof = freed === upstream || (own[index]?.proven ?? false);
        tx.put(bindingStates, binding.key, {
          ...own[index],
          ...(freed === upstream && vouchedFor(binding, own[index])),
          proven: proof,
          weight: PROMOTED.weight,
          strikes: PROMOTED.strikes,
          promotion,
        });
      });
      audit(tx, now, { by, action, subject: freed.model.name, reason });
    }
    if (endpointHalt?.endpoint === upstream.endpoint)
      await lift(tx, await formerNames(tx, registry, endpointHalt), promotion);
    raise(tx, { type: 'promotion', model: upstream.model.name, incidents: [...incidents], by, reason, forced }, now);
    return { kind: 'promoted', forced };
  });
}
