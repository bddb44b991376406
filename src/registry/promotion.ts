import { raise } from '../alerts/events.ts';
import { PROMOTED } from '../standing/decision.ts';
import { newId } from '../store/id.ts';
import type { Transaction } from '../store/transaction.ts';
import { audit } from './audit.ts';
import { haltKeys, halts, liftId, lifts } from './halts.ts';
import { type Halt, type SeatRecord, seats } from './records.ts';
import type { Registry } from './registry.ts';
import type { Member } from './roster.ts';
import { isProven } from './view.ts';

export type Promotion =
  { kind: 'promoted'; forced: boolean } | { kind: 'already_active' } | { kind: 'unsupported'; objection: string };

/** Why the evidence does not back a promotion, if it does not. `records` are in the order of `member.seats`. */
export function objectionTo(
  member: Member,
  standing: readonly Halt[],
  records: readonly (SeatRecord | undefined)[],
): string | undefined {
  if (standing.length === 0) return 'It has had no clean run.';
  const examined = member.seats.flatMap(({ needsProof }, index) => {
    const conclusive = records[index]?.conclusive;
    return needsProof || conclusive ? [conclusive] : [];
  });
  if (examined.length === 0) return 'Its routes have no fixtures, so no run can speak for it.';
  if (examined.some((run) => run && run.verdict !== 'clean')) return 'Its latest conclusive run was not clean.';
  if (examined.some((run) => !standing.every(({ id }) => run?.haltsSeen.includes(id)))) {
    return 'It has had no clean run that started after the halt.';
  }
  return undefined;
}

/** Gives the ids of the halts that it lifted. */
async function lift(tx: Transaction, member: Member, promotion: string): Promise<string[]> {
  const keys = haltKeys(member);
  return (await tx.getMany(halts, keys)).flatMap((halt, index) => {
    if (!halt) return [];
    const key = keys[index] as string;
    tx.delete(halts, key);
    tx.put(lifts, liftId(key, halt), promotion);
    return [halt.id];
  });
}

/** The only way out of a halt. */
export function promote(
  registry: Registry,
  member: Member,
  act: { by: string; reason: string; force: boolean },
): Promise<Promotion> {
  return registry.edit(async ({ tx, now, seatsOf }): Promise<Promotion> => {
    const found = await tx.getMany(halts, haltKeys(member));
    const standing = found.filter((halt) => halt !== undefined);
    const records = await seatsOf(member);
    if (standing.length === 0 && isProven(member, records)) return { kind: 'already_active' };
    const objection = objectionTo(member, standing, records);
    if (objection && !act.force) return { kind: 'unsupported', objection };

    const promotion = newId(now);
    const { by, reason } = act;
    const forced = objection !== undefined;
    // Other names for a halted endpoint are the same model, so they come back with it, each on its own last run.
    const [, endpointHalt] = found;
    const twins = [...registry.roster.values()].filter(
      (other) => endpointHalt && other !== member && other.endpoint === member.endpoint,
    );
    const incidents = new Set<string>();
    for (const freed of [member, ...twins]) {
      for (const id of await lift(tx, freed, promotion)) incidents.add(id);
      const own = await seatsOf(freed);
      freed.seats.forEach(({ key }, index) => {
        const proof = freed === member || (own[index]?.proven ?? false);
        tx.put(seats, key, {
          ...own[index],
          proven: proof,
          weight: PROMOTED.weight,
          strikes: PROMOTED.strikes,
          promotion,
        });
      });
      audit(tx, now, { by, action: forced ? 'force_promote' : 'promote', subject: freed.model.name, reason });
    }
    raise(tx, { type: 'promotion', model: member.model.name, incidents: [...incidents], by, reason, forced }, now);
    return { kind: 'promoted', forced };
  });
}
