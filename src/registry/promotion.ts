import { raise } from '../alerts/events.ts';
import { PROMOTED } from '../standing/decision.ts';
import { newId } from '../store/id.ts';
import { audit } from './audit.ts';
import { haltKeys, halts, liftId, lifts } from './halts.ts';
import { type Halt, type SeatRecord, seats } from './records.ts';
import type { Registry } from './registry.ts';
import type { Member } from './roster.ts';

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

/** The only way out of a halt. */
export function promote(
  registry: Registry,
  member: Member,
  act: { by: string; reason: string; force: boolean },
): Promise<Promotion> {
  return registry.edit(async ({ tx, now, seatsOf }): Promise<Promotion> => {
    const keys = haltKeys(member);
    const found = await tx.getMany(halts, keys);
    const standing = found.filter((halt) => halt !== undefined);
    const records = await seatsOf(member);
    const proven = member.seats.every(({ needsProof }, index) => !needsProof || records[index]?.proven);
    if (standing.length === 0 && proven) return { kind: 'already_active' };
    const objection = objectionTo(member, standing, records);
    if (objection && !act.force) return { kind: 'unsupported', objection };

    const promotion = newId(now);
    keys.forEach((key, index) => {
      const halt = found[index];
      if (!halt) return;
      tx.delete(halts, key);
      tx.put(lifts, liftId(key, halt), promotion);
    });
    // Other names for this endpoint come back with it, and start from the same low weight. They keep their own proof, or lack of it.
    const twins = [...registry.roster.values()].filter(
      (other) => other !== member && found[1] && other.endpoint === member.endpoint,
    );
    for (const freed of [...twins, member]) {
      const own = freed === member ? records : await seatsOf(freed);
      freed.seats.forEach(({ key }, index) => {
        const proof = freed === member || own[index]?.conclusive?.verdict === 'clean';
        tx.put(seats, key, {
          ...own[index],
          proven: proof,
          weight: PROMOTED.weight,
          strikes: PROMOTED.strikes,
          promotion,
        });
      });
    }
    const { by, reason } = act;
    const forced = objection !== undefined;
    const model = member.model.name;
    audit(tx, now, { by, action: forced ? 'force_promote' : 'promote', subject: model, reason });
    raise(
      tx,
      { type: 'promotion', model, incidents: [...new Set(standing.map(({ id }) => id))], by, reason, forced },
      now,
    );
    return { kind: 'promoted', forced };
  });
}
