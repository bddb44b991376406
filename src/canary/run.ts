import { randomUUID } from 'node:crypto';
import { timeOf } from '../json/shapes.ts';
import { applyRun } from '../models/apply-run.ts';
import { type CanaryState, canaryStates, NO_CANARY_STATE } from '../models/canary-state.ts';
import { verdictOf } from '../models/decision.ts';
import { haltsOn } from '../models/halts.ts';
import type { FixtureResult, Run, RunSummary } from '../models/records.ts';
import { countResults } from '../models/run-verdict.ts';
import { newId } from '../store/id.ts';
import { LeaseLost } from '../store/lease.ts';
import { cassetteOf, eraseCassette } from './cassette.ts';
import { explainDisputes } from './disputes.ts';
import { withFingerprints } from './fingerprints.ts';
import { loadFixtureRequests } from './fixture-requests.ts';
import { FixtureRunner } from './fixture-runner.ts';
import { refileFutureRuns, trimHistory } from './history.ts';
import { loadLiveSettings } from './live-settings.ts';
import { auditForgiven, MissHandler } from './misses.ts';
import type { RunContext } from './run-context.ts';
import { begun, type Due, isFromTheFuture } from './schedule.ts';

type Current = NonNullable<CanaryState['current']>;

/** Makes the run that `choose` finds in the model's canary state, if any: begin, ask, apply. */
export async function makeRun(
  context: RunContext,
  choose: (canaryState: CanaryState, now: number) => Due | undefined,
): Promise<Run | undefined> {
  const current = await begin(context, choose);
  if (!current) return undefined;
  const { store, registry, upstream, client, onProgress } = context;
  const { id, sitting: pass } = current;
  const runner = new FixtureRunner({
    upstream,
    client,
    runId: id,
    recording: { cassette: cassetteOf(context, 'fixtures'), id: pass.tape, retrying: pass.runs > 0 },
    loadSettings: (question) => loadLiveSettings(store, question),
  });
  const questions = await loadFixtureRequests(store, upstream, pass);
  const before = (await registry.snapshot()).of(upstream.model);
  const misses = new MissHandler(context, { runner, pass, before, questions });
  const results: FixtureResult[] = [];
  for (const question of questions) {
    results.push(await misses.ask(question));
    await misses.resumeIfSafe(questions.slice(results.length));
    onProgress?.({ model: upstream.model.name, stage: 'fixtures', done: results.length, total: questions.length });
  }
  return apply(context, current, results, { runner, misses });
}

function begin(
  { store, registry, upstream, lease }: RunContext,
  choose: (canaryState: CanaryState, now: number) => Due | undefined,
): Promise<Current | undefined> {
  return registry.edit(async ({ tx, now }) => {
    await lease.guard(tx);
    const canaryState = (await tx.get(canaryStates, upstream.canaryKey)) ?? NO_CANARY_STATE;
    const due = choose(canaryState, now);
    if (due?.kind !== 'start') return due && canaryState.current;
    if (!due.pass) await eraseCassette(tx, upstream, 'fixtures');
    if (isFromTheFuture(canaryState, now)) await refileFutureRuns(tx, upstream.model.name, now);
    const next = begun(
      canaryState,
      newId(now),
      due,
      (await haltsOn(tx, upstream)).map(({ id }) => id),
      now,
    );
    const current = { ...(next.current as Current), fixtures: (await loadFixtureRequests(store, upstream)).length };
    tx.put(canaryStates, upstream.canaryKey, { ...next, current });
    return current;
  });
}

function apply(
  context: RunContext,
  { id, trigger, startedAt, sitting: pass }: Current,
  results: FixtureResult[],
  { runner: { fingerprints, mismatch }, misses }: { runner: FixtureRunner; misses: MissHandler },
): Promise<Run> {
  const { registry, upstream, lease, schedule, client } = context;
  return registry.edit(async (edit) => {
    const { tx, now } = edit;
    await lease.guard(tx);
    const canaryState = await tx.get(canaryStates, upstream.canaryKey);
    if (canaryState?.current?.id !== id) throw new LeaseLost('The run was applied or replaced by another process.');

    const counts = countResults(results);
    const fault = explainDisputes(results) ?? results.find((result) => result.fault && !result.advisory)?.fault;
    const summary: RunSummary = {
      id,
      trigger,
      startedAt: timeOf(startedAt),
      finishedAt: timeOf(now),
      verdict: verdictOf(counts),
      ...counts,
      fault,
      forgiven: results.filter(({ forgiven }) => forgiven).length || undefined,
      disputed: results.filter(({ disputed }) => disputed).length || undefined,
    };
    const run = { ...summary, results };
    await trimHistory(tx, upstream.model.name, canaryState, summary);
    const next = schedule.after(
      canaryState,
      pass,
      summary,
      await applyRun(edit, upstream, run, pass),
      now,
      client.notBefore,
    );
    await misses.settle(edit);
    auditForgiven(edit, upstream.model.name, results);
    next.mismatch = mismatch;
    next.fingerprints = withFingerprints(canaryState.fingerprints, fingerprints);
    if (next.followUp?.trigger !== 'ask_again') await eraseCassette(tx, upstream, 'fixtures');
    if (schedule.isProbed(upstream) && (trigger === 'first' || trigger === 'schedule' || trigger === 'manual')) {
      next.probing = { seed: randomUUID(), startedAt: now, tries: 0, dueAt: now };
      await eraseCassette(tx, upstream, 'probes');
    }
    tx.put(canaryStates, upstream.canaryKey, next);
    return run;
  });
}
