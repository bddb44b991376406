import type { Transaction } from '../store/transaction.ts';
import { haltKeys, halts, liftId, lifts, putHalt, safeguard } from './halts.ts';
import { seats } from './records.ts';
import { type Member, type Roster, twinsOf } from './roster.ts';

/** Puts a halt that stands under only one of a model's keys under the other too, so that no series of edits sheds it. */
async function carryHalt(tx: Transaction, member: Member, roster: Roster): Promise<void> {
  const keys = haltKeys(member);
  const [byName, byEndpoint] = await tx.getMany(halts, keys);
  const halt = byName ?? byEndpoint;
  if (!halt || (byName && byEndpoint)) return;
  // A halted name that is pointed at another model's endpoint says nothing against that model.
  if (byName && twinsOf(roster, member).length > 0) return;
  const key = keys[byName ? 1 : 0] as string;
  if (await tx.get(lifts, liftId(key, halt))) return;
  putHalt(tx, key, halt);
  safeguard(tx);
}

/** An earlier release stored proof for a route with no fixtures, and did not say that none was answered. */
async function markUnanswered(tx: Transaction, member: Member): Promise<void> {
  for (const { key } of member.seats.filter(({ needsProof }) => !needsProof)) {
    const record = await tx.get(seats, key);
    if (record && record.answered === undefined) tx.put(seats, key, { ...record, answered: false });
  }
}

/** Brings the stored standing in line with the configuration that is in use. */
export async function enrol(tx: Transaction, roster: Roster): Promise<void> {
  await Promise.all(
    [...roster.values()].flatMap((member) => [carryHalt(tx, member, roster), markUnanswered(tx, member)]),
  );
}
