import { type Static, Type } from '@sinclair/typebox';
import { askedOf, loadFixtureRequests } from '../canary/fixture-requests.ts';
import { mapInSlices } from '../json/map-in-slices.ts';
import { OrNull, Public } from '../json/shapes.ts';
import { Asked, Halt, Run, runsOf } from '../models/records.ts';
import type { Upstream } from '../models/upstreams.ts';
import { LiveReport, loadLiveReports } from '../monitor/live-report.ts';
import { HOURS_KEPT } from '../usage/stats.ts';
import { Hour } from '../usage/traffic.ts';
import { loadModelState, type StateDeps } from './state.ts';
import { ModelState } from './state-schema.ts';

const RUNS_SHOWN = 30;

export const Evidence = Type.Object({
  model: Type.String(),
  provider: Type.String(),
  id: Type.String(),
  state: Public(ModelState),
  halt: OrNull(Halt),
  objection: Public(ModelState.properties.objection),
  runs: Type.Array(Run, { description: 'Newest first' }),
  olderRuns: OrNull(Type.String({ description: 'Pass as `before` for the runs before these' })),
  fixtures: Type.Array(
    Type.Object({
      route: Type.String(),
      id: Type.String(),
      advisory: Type.Boolean(),
      floor: Type.Optional(Type.String()),
      ceiling: Type.Optional(Type.String()),
      ...Asked.properties,
    }),
  ),
  live: Type.Array(LiveReport, { description: 'How it answers beside its peers, on each route' }),
  hours: Type.Array(Hour, { description: 'Its traffic in each hour of the last 14 days that had any' }),
});
export type Evidence = Static<typeof Evidence>;

/** All that a person needs to decide whether to promote a model. */
export async function loadEvidence(deps: StateDeps, upstream: Upstream, before?: string): Promise<Evidence> {
  const { store, registry, usageStats } = deps;
  const { name, provider, id } = upstream.model;
  const snapshot = await registry.snapshot();
  const own = snapshot.of(upstream.model);
  const [state, runs, questions, hours, live] = await Promise.all([
    loadModelState(deps, snapshot, own),
    runsOf(name).page(store, { before, reverse: true, limit: RUNS_SHOWN }),
    loadFixtureRequests(store, upstream),
    usageStats.hours(name, HOURS_KEPT),
    loadLiveReports(store, snapshot, upstream),
  ]);
  return {
    model: name,
    provider: provider.name,
    id,
    state,
    halt: own.halts[0] ?? null,
    objection: state.objection,
    runs: runs.rows.map(({ value }) => value),
    olderRuns: runs.next,
    fixtures: await mapInSlices(questions, (question) => {
      const { route, fixture, advisory } = question;
      const { id, floor, ceiling } = fixture;
      return { route: route.name, id, advisory, floor, ceiling, ...askedOf(question) };
    }),
    live,
    hours,
  };
}
