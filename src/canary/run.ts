import { randomUUID } from 'node:crypto';
import { timeOf } from '../json/shapes.ts';
import { applyRun, countResults, groundsOf } from '../registry/apply-run.ts';
import { haltMidRun } from '../registry/halting.ts';
import { haltsOn } from '../registry/halts.ts';
import { NO_PLAN, type Plan, plans } from '../registry/plan.ts';
import type { FixtureResult, Run, RunSummary } from '../registry/records.ts';
import { verdictOf } from '../standing/decision.ts';
import { newId } from '../store/id.ts';
import { LeaseLost } from '../store/lease.ts';
import { StoreUnavailable } from '../store/store.ts';
import { Asker } from './asker.ts';
import { eraseReel } from './cassette.ts';
import type { Exam } from './exam.ts';
import { withMarks } from './fingerprints.ts';
import { refileFutureRuns, trimHistory } from './history.ts';
import { questionsFor } from './questions.ts';
import { begun, type Due, isFromTheFuture } from './schedule.ts';

type Current = NonNullable<Plan['current']>;

/** Makes the run that `choose` finds in the model's plan, if any: begin, ask, apply. */
export async function makeRun(
  exam: Exam,
  choose: (plan: Plan, now: number) => Due | undefined,
): Promise<Run | undefined> {
  const current = await begin(exam, choose);
  if (!current) return undefined;
  const asker = new Asker(exam, current);
  return apply(exam, current, await askFixtures(exam, current, asker), asker);
}

function begin(
  { registry, member, lease }: Exam,
  choose: (plan: Plan, now: number) => Due | undefined,
): Promise<Current | undefined> {
  return registry.edit(async ({ tx, now }) => {
    await lease.guard(tx);
    const plan = (await tx.get(plans, member.planKey)) ?? NO_PLAN;
    const due = choose(plan, now);
    if (due?.kind !== 'start') return due && plan.current;
    if (!due.sitting) await eraseReel(tx, member, 'fixtures');
    if (isFromTheFuture(plan, now)) await refileFutureRuns(tx, member.model.name, now);
    const next = begun(
      plan,
      newId(now),
      due,
      (await haltsOn(tx, member)).map(({ id }) => id),
      now,
    );
    tx.put(plans, member.planKey, next);
    return next.current;
  });
}

async function askFixtures(exam: Exam, { sitting }: Current, asker: Asker): Promise<FixtureResult[]> {
  const { store, member, onProgress } = exam;
  const questions = await questionsFor(store, member, sitting);
  const results: FixtureResult[] = [];
  let halted = false;
  for (const question of questions) {
    const { result, record } = await asker.ask(question);
    if (result.verdict === 'below_floor' && !result.advisory && !halted) {
      await haltAtOnce(exam, result);
      halted = true;
    }
    await record();
    results.push(result);
    onProgress?.({ model: member.model.name, stage: 'fixtures', done: results.length, total: questions.length });
  }
  return results;
}

async function haltAtOnce({ registry, member, lease }: Exam, miss: FixtureResult): Promise<void> {
  try {
    await registry.edit(async (edit) => {
      await lease.guard(edit.tx);
      await haltMidRun(edit, member, miss);
    });
  } catch (error) {
    if (error instanceof StoreUnavailable) registry.haltInMemory(member, groundsOf([miss]));
    throw error;
  }
}

function apply(
  exam: Exam,
  { id, trigger, startedAt, sitting }: Current,
  results: FixtureResult[],
  { marks, mismatch }: Asker,
): Promise<Run> {
  const { registry, member, lease, schedule, examiner } = exam;
  return registry.edit(async (edit) => {
    const { tx, now } = edit;
    await lease.guard(tx);
    const plan = await tx.get(plans, member.planKey);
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
    await trimHistory(tx, member.model.name, plan, summary);
    const next = schedule.after(
      plan,
      sitting,
      summary,
      await applyRun(edit, member, run, sitting),
      now,
      examiner.notBefore,
    );
    next.mismatch = mismatch;
    next.fingerprints = withMarks(plan.fingerprints, marks);
    if (next.followUp?.trigger !== 'ask_again') await eraseReel(tx, member, 'fixtures');
    if (schedule.isProbed(member) && (trigger === 'first' || trigger === 'schedule' || trigger === 'manual')) {
      next.probing = { seed: randomUUID(), startedAt: now, tries: 0, dueAt: now };
      await eraseReel(tx, member, 'probes');
    }
    tx.put(plans, member.planKey, next);
    return run;
  });
}
