import { NEWCOMER } from '../standing/decision.ts';
import type { SeatRecord } from './records.ts';
import type { Seat } from './roster.ts';

/**
 * A stored record as it counts for one configuration. Configurations that differ only in their fixtures share a record,
 * and its proof does not hold for one whose fixtures were never answered or were failed before it served.
 */
export function recordFor(seat: Seat, record: SeatRecord | undefined): SeatRecord | undefined {
  if (!record || !seat.needsProof) return record;
  const barredBy = record.barred?.[seat.questions.all];
  if (barredBy) return { ...record, proven: false, conclusive: { verdict: barredBy, haltsSeen: [] } };
  if (record.answered !== false) return record;
  return { ...record, proven: false, weight: NEWCOMER.weight, conclusive: undefined };
}

export function isProvenOn(seat: Seat, record: SeatRecord | undefined): boolean {
  return recordFor(seat, record)?.proven ?? false;
}

/** The fields to store once a clean run or a promotion vouches for this configuration's fixtures. */
export function vouchedFor(seat: Seat, record: SeatRecord | undefined): Pick<SeatRecord, 'answered' | 'barred'> {
  const { [seat.questions.all]: _lifted, ...barred } = record?.barred ?? {};
  return { answered: seat.needsProof || (record?.answered ?? false), barred };
}
