import { randomUUID } from 'node:crypto';
import { timeOf } from '../json/shapes.ts';
import { applyRun, countResults, groundsOf } from '../models/apply-run.ts';
import { type CanaryState, canaryStates, NO_CANARY_STATE } from '../models/canary-state.ts';
import { verdictOf } from '../models/decision.ts';
import { haltMidRun } from '../models/halting.ts';
import { haltsOn } from '../models/halts.ts';
import type { FixtureResult, Run, RunSummary } from '../models/records.ts';
import { newId } from '../store/id.ts';
import { LeaseLost } from '../store/lease.ts';
import { StoreUnavailable } from '../store/store.ts';
import { eraseCassette } from './cassette.ts';
import { withFingerprints } from './fingerprints.ts';
import { loadFixtureRequests } from './fixture-requests.ts';
import { FixtureRunner } from './fixture-runner.ts';
import { refileFutureRuns, trimHistory } from './history.ts';
import type { RunContext } from './run-context.ts';
import { begun, type Due, isFromTheFuture } from './schedule.ts';

type Current = NonNullable<CanaryState['current']>;

/** Makes the run that `choose` finds in the model's plan, if any: begin, ask, apply. */
export async function makeRun(
  context: RunContext,
  choose: (plan: CanaryState, now: number) => Due | undefined,
): Promise<Run | undefined> {
  const current = await begin(context, choose);
  if (!current) return undefined;
  const asker = new FixtureRunner(context, current);
  return apply(context, current, await askFixtures(context, current, asker), asker);
}

function begin(
  { registry, upstream, lease }: RunContext,
  choose: (plan: CanaryState, now: number) => Due | undefined,
): Promise<Current | undefined> {
  return registry.edit(async ({ tx, now }) => {
    await lease.guard(tx);
    const plan = (await tx.get(canaryStates, upstream.planKey)) ?? NO_CANARY_STATE;
    const due = choose(plan, now);
    if (due?.kind !== 'start') return due && plan.current;
    if (!due.sitting) await eraseCassette(tx, upstream, 'fixtures');
    if (isFromTheFuture(plan, now)) await refileFutureRuns(tx, upstream.model.name, now);
    const next = begun(
      plan,
      newId(now),
      due,
      (await haltsOn(tx, upstream)).map(({ id }) => id),
      now,
    );
    tx.put(canaryStates, upstream.planKey, next);
    return next.current;
  });
}

async function askFixtures(context: RunContext, { sitting }: Current, asker: FixtureRunner): Promise<FixtureResult[]> {
  const { store, upstream, onProgress } = context;
  const questions = await loadFixtureRequests(store, upstream, sitting);
  const results: FixtureResult[] = [];
  let halted = false;
  for (const question of questions) {
    const { result, record } = await asker.ask(question);
    if (result.verdict === 'below_floor' && !result.advisory && !halted) {
      await haltAtOnce(context, result);
      halted = true;
    }
    await record();
    results.push(result);
    onProgress?.({ model: upstream.model.name, stage: 'fixtures', done: results.length, total: questions.length });
  }
  return results;
}

async function haltAtOnce({ registry, upstream, lease }: RunContext, miss: FixtureResult): Promise<void> {
  try {
    await registry.edit(async (edit) => {
      await lease.guard(edit.tx);
      await haltMidRun(edit, upstream, miss);
    });
  } catch (error) {
    if (error instanceof StoreUnavailable) registry.haltInMemory(upstream, groundsOf([miss]));
    throw error;
  }
}

function apply(
  context: RunContext,
  { id, trigger, startedAt, sitting }: Current,
  results: FixtureResult[],
  { marks, mismatch }: FixtureRunner,
): Promise<Run> {
  const { registry, upstream, lease, schedule, client } = context;
  return registry.edit(async (edit) => {
    const { tx, now } = edit;
    await lease.guard(tx);
    const plan = await tx.get(canaryStates, upstream.planKey);
    if (plan?.current?.id !== id) throw new LeaseLost('The run was applied or replaced by another process.');

    const counts = countResults(results);
    const fault = results.find((result) => result.fault && !result.advisory)?.fault;
    const summary: RunSummary = {
      id,
      trigger,
      startedAt: timeOf(startedAt),
      finishedAt: timeOf(now),
      verdict: verdictOf(counts),
      ...counts,
      fault,
    };
    const run = { ...summary, results };
    await trimHistory(tx, upstream.model.name, plan, summary);
    const next = schedule.after(
      plan,
      sitting,
      summary,
      await applyRun(edit, upstream, run, sitting),
      now,
      client.notBefore,
    );
    next.mismatch = mismatch;
    next.fingerprints = withFingerprints(plan.fingerprints, marks);
    if (next.followUp?.trigger !== 'ask_again') await eraseCassette(tx, upstream, 'fixtures');
    if (schedule.isProbed(upstream) && (trigger === 'first' || trigger === 'schedule' || trigger === 'manual')) {
      next.probing = { seed: randomUUID(), startedAt: now, tries: 0, dueAt: now };
      await eraseCassette(tx, upstream, 'probes');
    }
    tx.put(canaryStates, upstream.planKey, next);
    return run;
  });
}
