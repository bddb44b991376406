import { groundsOf } from './apply-run.ts';
import { audit } from './audit.ts';
import { haltsOn } from './halts.ts';
import { plans } from './plan.ts';
import { type FixtureResult, type SeatRecord, seats } from './records.ts';
import type { Edit } from './registry.ts';
import type { Member } from './roster.ts';

async function amendSeats(
  edit: Edit,
  member: Member,
  amend: (record: SeatRecord) => Partial<SeatRecord>,
): Promise<void> {
  const records = await edit.seatsOf(member);
  member.seats.forEach(({ key }, index) => {
    const record = records[index];
    if (record) edit.tx.put(seats, key, { ...record, ...amend(record) });
  });
}

/** Halts on a severity below its floor without waiting for the run's end. From here on no earlier clean run can back a promotion. */
export async function haltMidRun(edit: Edit, member: Member, miss: FixtureResult): Promise<void> {
  if (!edit.isServed(member, miss)) return;
  await edit.halt(member, groundsOf([miss]));
  await amendSeats(edit, member, () => ({ proven: false, conclusive: { verdict: 'below_floor', haltsSeen: [] } }));
}

/** A sitting that has begun can no longer back a promotion. */
async function discountSitting({ tx }: Edit, { planKey }: Member): Promise<void> {
  const plan = await tx.get(plans, planKey);
  if (!plan) return;
  if (plan.current) plan.current.sitting.haltsSeen = [];
  if (plan.followUp?.trigger === 'ask_again') plan.followUp.sitting.haltsSeen = [];
  tx.put(plans, planKey, plan);
}

/** On a model that is halted already, the first halt stands. The act is still recorded, and asks for a new clean run. */
export async function haltByHand(edit: Edit, member: Member, by: string, reason: string): Promise<void> {
  const again = (await haltsOn(edit.tx, member)).length > 0;
  await edit.halt(member, { cause: 'manual', reason, by, evidence: [] });
  if (!again) return;
  audit(edit.tx, edit.now, { by, action: 'halt', subject: member.model.name, reason });
  await discountSitting(edit, member);
  await amendSeats(edit, member, ({ conclusive }) => ({ conclusive: conclusive && { ...conclusive, haltsSeen: [] } }));
}
