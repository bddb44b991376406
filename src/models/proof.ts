import { NEWCOMER } from './decision.ts';
import type { BindingState } from './records.ts';
import type { RouteBinding } from './upstreams.ts';

/**
 * A stored record as it counts for one configuration. Configurations that differ only in their fixtures share a record,
 * and its proof does not hold for one whose fixtures were never answered or were failed before it served.
 */
export function recordFor(binding: RouteBinding, record: BindingState | undefined): BindingState | undefined {
  if (!record || !binding.needsProof) return record;
  const barredBy = record.barred?.[binding.questions.all];
  if (barredBy) return { ...record, proven: false, conclusive: { verdict: barredBy, haltsSeen: [] } };
  if (record.answered !== false) return record;
  return { ...record, proven: false, weight: NEWCOMER.weight, conclusive: undefined };
}

export function isProvenOn(binding: RouteBinding, record: BindingState | undefined): boolean {
  return recordFor(binding, record)?.proven ?? false;
}

/** The fields to store once a clean run or a promotion vouches for this configuration's fixtures. */
export function vouchedFor(
  binding: RouteBinding,
  record: BindingState | undefined,
): Pick<BindingState, 'answered' | 'barred'> {
  if (binding.observed) return { answered: record?.answered ?? false, barred: record?.barred ?? {} };
  const { [binding.questions.all]: _lifted, ...barred } = record?.barred ?? {};
  return { answered: binding.needsProof || (record?.answered ?? false), barred };
}
