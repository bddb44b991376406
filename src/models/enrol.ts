import type { Transaction } from '../store/transaction.ts';
import { haltKeys, halts, liftId, lifts, putHalt, safeguard } from './halts.ts';
import { bindingStates } from './records.ts';
import { suspensionKeys } from './suspension.ts';
import { twinsOf, type Upstream, type Upstreams } from './upstreams.ts';

/** Puts a halt that stands under only one of a model's keys under the other too, so that no series of edits sheds it. */
async function carryHalt(tx: Transaction, upstream: Upstream, upstreams: Upstreams, keys: string[]): Promise<void> {
  const [byName, byEndpoint] = await tx.getMany(halts, keys);
  const halt = byName ?? byEndpoint;
  if (!halt || (byName && byEndpoint)) return;
  // A halted name that is pointed at another model's endpoint says nothing against that model.
  if (byName && twinsOf(upstreams, upstream).length > 0) return;
  const key = keys[byName ? 1 : 0] as string;
  if (await tx.get(lifts, liftId(key, halt))) return;
  putHalt(tx, key, halt);
  safeguard(tx);
}

/** An earlier release stored proof for a route with no fixtures, and did not say that none was answered. */
async function markUnanswered(tx: Transaction, upstream: Upstream): Promise<void> {
  for (const { key } of upstream.bindings.filter(({ needsProof }) => !needsProof)) {
    const record = await tx.get(bindingStates, key);
    if (record && record.answered === undefined) tx.put(bindingStates, key, { ...record, answered: false });
  }
}

/** Brings the stored standing in line with the configuration that is in use. */
export async function enrol(tx: Transaction, upstreams: Upstreams): Promise<void> {
  await Promise.all(
    [...upstreams.values()].flatMap((upstream) => [
      carryHalt(tx, upstream, upstreams, haltKeys(upstream)),
      ...upstream.bindings.map(({ route }) => carryHalt(tx, upstream, upstreams, suspensionKeys(route.name, upstream))),
      markUnanswered(tx, upstream),
    ]),
  );
}
