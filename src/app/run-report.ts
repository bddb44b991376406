import { type Static, Type } from '@sinclair/typebox';
import { RunSummary } from '../registry/records.ts';
import type { Member } from '../registry/roster.ts';
import type { App } from './assemble.ts';
import { modelState } from './state.ts';
import { ModelState } from './state-schema.ts';

export const RunReport = Type.Object({
  model: Type.String(),
  ...RunSummary.properties,
  ...Type.Pick(ModelState, ['status', 'weight', 'strikes', 'halted']).properties,
});
export type RunReport = Static<typeof RunReport>;

/** A run's counts, and the standing that its model has now. */
export async function runReport(
  app: App,
  { model }: Member,
  run: RunSummary & { results?: unknown },
): Promise<RunReport> {
  const view = await app.registry.current();
  const { status, weight, strikes, halted } = await modelState(app, view, view.of(model));
  const { results: _, ...summary } = run;
  return { model: model.name, ...summary, status, weight, strikes, halted };
}
