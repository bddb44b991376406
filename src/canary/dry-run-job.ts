import { setTimeout as sleep } from 'node:timers/promises';
import { type Static, Type } from '@sinclair/typebox';
import { OneOf, Time, timeOf } from '../json/shapes.ts';
import { audit } from '../models/audit.ts';
import { newId } from '../store/id.ts';
import { type Store, StoreUnavailable } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { transact } from '../store/transaction.ts';
import type { DryRunOptions } from './dry-run.ts';
import { DryRunReport } from './dry-run-report.ts';

const HEARTBEAT_MS = 500;
/** A dry run whose replica has been silent for this long is taken to have died with it. */
const SILENCE_MS = 30_000;
const LATEST = 'latest';

export const DryRunJob = Type.Object({
  id: Type.String(),
  by: Type.String(),
  repeat: Type.Integer(),
  startedAt: Time,
  updatedAt: Time,
  status: OneOf(['running', 'done', 'stopped']),
  progress: Type.Array(Type.Object({ model: Type.String(), done: Type.Integer(), total: Type.Integer() })),
  report: Type.Optional(DryRunReport),
});
export type DryRunJob = Static<typeof DryRunJob>;

/** A gateway's dry run is stored, so that any replica can show its progress and its report, or stop it. */
const jobs = new Table<DryRunJob>('dry-runs');

interface Deps {
  store: Store;
  now(): number;
}

function asOf(job: DryRunJob | undefined, now: number): DryRunJob | undefined {
  const silent = job?.status === 'running' && Math.abs(now - Date.parse(job.updatedAt)) > SILENCE_MS;
  return silent ? { ...job, status: 'stopped' } : job;
}

export async function loadDryRun({ store, now }: Deps): Promise<DryRunJob | undefined> {
  return asOf(await jobs.get(store, LATEST), now());
}

/** Changes the dry run that is under way, if its id is `id` or none is given. False if there is none. */
function update({ store, now }: Deps, id: string | undefined, change: Partial<DryRunJob>): Promise<boolean> {
  return transact(store, async (tx) => {
    const job = await tx.get(jobs, LATEST);
    if (job?.status !== 'running' || job.id !== (id ?? job.id)) return false;
    tx.put(jobs, LATEST, { ...job, ...change, updatedAt: timeOf(now()) });
    return true;
  });
}

export async function stopDryRun(deps: Deps): Promise<void> {
  await update(deps, undefined, { status: 'stopped' });
}

/** Stores a new dry run. Undefined while another is under way. */
export function beginDryRun(
  { store, now }: Deps,
  { by, repeat, subject }: { by: string; repeat: number; subject: string },
): Promise<DryRunJob | undefined> {
  return transact(store, async (tx) => {
    const time = now();
    if (asOf(await tx.get(jobs, LATEST), time)?.status === 'running') return undefined;
    const at = timeOf(time);
    const job: DryRunJob = {
      id: newId(time),
      by,
      repeat,
      startedAt: at,
      updatedAt: at,
      status: 'running',
      progress: [],
    };
    tx.put(jobs, LATEST, job);
    audit(tx, time, { by, action: 'run_canary', subject, reason: `A dry run, ${repeat} of each fixture.` });
    return job;
  });
}

/** Makes a stored dry run, and keeps its row up to date. It ends early if the row is stopped. */
export async function driveDryRun(
  deps: Deps,
  { id, repeat }: DryRunJob,
  run: (options: DryRunOptions) => Promise<DryRunReport>,
): Promise<void> {
  const ended = new AbortController();
  const { signal } = ended;
  const latest = new Map<string, DryRunJob['progress'][number]>();
  const write = (change?: Partial<DryRunJob>): Promise<boolean> =>
    update(deps, id, { ...change, progress: [...latest.values()] });
  const beat = async (): Promise<void> => {
    while (await sleep(HEARTBEAT_MS, true, { signal }).catch(() => false)) {
      // A blip of the store does not waste the calls that were paid for.
      if (!(await write().catch((error: unknown) => error instanceof StoreUnavailable))) ended.abort();
    }
  };
  const heartbeat = beat();
  let report: DryRunReport | undefined;
  try {
    report = await run({ repeat, signal, onProgress: ({ stage: _, ...each }) => latest.set(each.model, each) });
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    ended.abort();
    await heartbeat;
    await write({ status: report ? 'done' : 'stopped', report });
  }
}
