import { type Static, Type } from '@sinclair/typebox';
import { questionsFor } from '../canary/questions.ts';
import { OrNull } from '../json/shapes.ts';
import { requestOf } from '../provider/request.ts';
import { Halt, Run, runsOf } from '../registry/records.ts';
import type { Member } from '../registry/roster.ts';
import { HOURS_KEPT, Hour } from '../registry/tally.ts';
import type { App } from './assemble.ts';
import { modelState } from './state.ts';
import { ModelState } from './state-schema.ts';

const RUNS_SHOWN = 30;
const FIXTURE_CHARS = 20_000;

export const Evidence = Type.Object({
  model: Type.String(),
  provider: Type.String(),
  id: Type.String(),
  state: ModelState,
  halt: OrNull(Halt),
  objection: ModelState.properties.objection,
  runs: Type.Array(Run, { description: 'Newest first' }),
  olderRuns: OrNull(Type.String({ description: 'Pass as `before` for the runs before these' })),
  fixtures: Type.Array(
    Type.Object({
      route: Type.String(),
      id: Type.String(),
      advisory: Type.Boolean(),
      floor: Type.Optional(Type.String()),
      ceiling: Type.Optional(Type.String()),
      path: Type.Optional(Type.String()),
      text: Type.String({ description: 'Its diff or input, or the end of its recorded request' }),
    }),
  ),
  hours: Type.Array(Hour, { description: 'Its traffic in each hour of the last 14 days that had any' }),
});
export type Evidence = Static<typeof Evidence>;

/** All that a person needs to decide whether to promote a model. */
export async function evidenceOn(app: App, member: Member, before?: string): Promise<Evidence> {
  const { store, registry, tally } = app;
  const { name, provider, id } = member.model;
  const view = await registry.current();
  const own = view.of(member.model);
  const [state, runs, questions, hours] = await Promise.all([
    modelState(app, view, own),
    runsOf(name).page(store, { before, reverse: true, limit: RUNS_SHOWN }),
    questionsFor(store, member),
    tally.hours(name, HOURS_KEPT),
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
    fixtures: questions.map(({ route, fixture, advisory, body }) => ({
      route: route.name,
      id: fixture.id,
      advisory,
      floor: fixture.floor,
      ceiling: fixture.ceiling,
      path: fixture.path,
      text: (fixture.diff ?? fixture.input ?? requestOf(body).text()).slice(-FIXTURE_CHARS),
    })),
    hours,
  };
}
