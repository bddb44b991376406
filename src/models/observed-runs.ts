import { type Static, Type } from '@sinclair/typebox';
import { OneOf, Time } from '../json/shapes.ts';
import { idPrefix } from '../store/id.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import type { Transaction } from '../store/transaction.ts';
import { RUN_VERDICTS } from './decision.ts';

/** For each route. */
const RUNS_KEPT = 2000;

export const ObservedRun = Type.Object(
  {
    id: Type.String(),
    at: Time,
    model: Type.String(),
    shadow: Type.Boolean({ description: 'The model is only a shadow on this route' }),
    verdict: OneOf(RUN_VERDICTS),
    halt: Type.Optional(
      Type.Object(
        { cause: OneOf(['below_floor', 'strikes']), reason: Type.String(), fixtures: Type.Array(Type.String()) },
        { description: 'The halt that enforcing would have placed' },
      ),
    ),
    disputed: Type.Array(Type.String(), { description: "Fixtures whose floor the route's prompt disputes" }),
  },
  { description: "A model's canary run on a route where it cannot strike or halt" },
);
export type ObservedRun = Static<typeof ObservedRun>;

const observedRuns = (route: string): Table<ObservedRun> => new Table(`observed-runs:${route}`);

export async function recordObservedRun(tx: Transaction, route: string, run: ObservedRun): Promise<void> {
  const table = observedRuns(route);
  const excess = (await tx.store.count(table.name)) + 1 - RUNS_KEPT;
  if (excess > 0) for (const { id } of await tx.store.scan(table.name, { limit: excess })) tx.delete(table, id);
  tx.put(table, run.id, run);
}

/** Oldest first. */
export async function loadObservedRuns(store: Store, route: string, since: number): Promise<ObservedRun[]> {
  return [...(await observedRuns(route).all(store, { after: idPrefix(since) })).values()];
}
