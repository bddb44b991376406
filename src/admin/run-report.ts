import { type Static, Type } from '@sinclair/typebox';
import { RunSummary } from '../models/records.ts';
import type { Upstream } from '../models/upstreams.ts';
import { loadModelState, type StateDeps } from './state.ts';
import { ModelState } from './state-schema.ts';

export const RunReport = Type.Object({
  model: Type.String(),
  ...RunSummary.properties,
  ...Type.Pick(ModelState, ['status', 'weight', 'strikes', 'halted']).properties,
});
export type RunReport = Static<typeof RunReport>;

/** A run's counts, and the standing that its model has now. */
export async function runReport(
  deps: StateDeps,
  { model }: Upstream,
  run: RunSummary & { results?: unknown },
): Promise<RunReport> {
  const snapshot = await deps.registry.snapshot();
  const { status, weight, strikes, halted } = await loadModelState(deps, snapshot, snapshot.of(model));
  const { results: _, ...summary } = run;
  return { model: model.name, ...summary, status, weight, strikes, halted };
}
