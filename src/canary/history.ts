import type { CanaryState } from '../models/canary-state.ts';
import { type RunSummary, runsOf } from '../models/records.ts';
import { idPrefix, newId } from '../store/id.ts';
import type { Transaction } from '../store/transaction.ts';
import { CLOCK_SKEW_MS } from './clock.ts';

/** For each model. A halt keeps its own evidence. */
const RUNS_KEPT = 200;
/** Runs are large, so a longer history is cut down over several runs. */
const AT_ONCE = 50;

const askedInVain = ({ trigger, verdict }: RunSummary): boolean =>
  trigger === 'ask_again' && verdict === 'inconclusive';

/** Makes room in a model's history for `run`. An outage of any length leaves its first run and its latest. */
export async function trimHistory(
  tx: Transaction,
  model: string,
  { last }: CanaryState,
  run: RunSummary,
): Promise<void> {
  const runs = runsOf(model);
  if (last && askedInVain(last) && askedInVain(run)) return tx.delete(runs, last.id);
  const excess = (await tx.store.count(runs.name)) + 1 - RUNS_KEPT;
  if (excess <= 0) return;
  for (const { id } of await tx.store.scan(runs.name, { limit: Math.min(excess, AT_ONCE) })) tx.delete(runs, id);
}

/** Runs sort by id, so those made while the clock was ahead would stay the newest. They get ids of just before `now`. */
export async function refileFutureRuns(tx: Transaction, model: string, now: number): Promise<void> {
  const runs = runsOf(model);
  for (const { id, value } of await runs.scan(tx.store, { after: idPrefix(now + CLOCK_SKEW_MS), limit: RUNS_KEPT })) {
    const refiled = { ...value, id: newId(now - 1) };
    tx.delete(runs, id);
    tx.put(runs, refiled.id, refiled);
  }
}
