import { setMaxListeners } from 'node:events';
import pLimit, { type LimitFunction } from 'p-limit';
import type { CanaryConfig, Route } from '../config/types.ts';
import type { CallModel } from '../provider/types.ts';
import type { Plan } from '../registry/plan.ts';
import { type ProbeReport, type Run, runsOf } from '../registry/records.ts';
import type { Registry } from '../registry/registry.ts';
import type { Member } from '../registry/roster.ts';
import type { View } from '../registry/view.ts';
import type { Store } from '../store/store.ts';
import type { CassetteFile } from './cassette-file.ts';
import type { Exam, Progress } from './exam.ts';
import { Examiner } from './examiner.ts';
import { makeProbes } from './probing.ts';
import { makeRun } from './run.ts';
import { awaitsItsProbes, type Due, Schedule } from './schedule.ts';
import { Turns } from './turns.ts';

/** For a run that a person or a cron line asks for. */
export interface Demand {
  cassette?: CassetteFile | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
  /** Called when another process is running the canary, and this one must wait. */
  onWait?: (() => void) | undefined;
}

/** A reload or a shutdown stopped a run. The next runner resumes it. */
export class CanaryStopped extends Error {}

/** Runs the fixtures and the probes. The timer is outside: `tick` does whatever is due. */
export class Canary {
  readonly schedule: Schedule;
  private readonly stopping = new AbortController();
  private readonly turns: Turns;
  /** Calls to one address are serial, since concurrency blurs errors with answers. So are the runs of one model. */
  private readonly lanes = new Map<string | Member, LimitFunction>();
  private readonly underWay = new Map<Promise<unknown>, Member>();
  private readonly deps: {
    config: CanaryConfig;
    routes: Route[];
    store: Store;
    registry: Registry;
    callModel: CallModel;
    now(): number;
    onRun(member: Member, run: Run): void;
  };

  constructor(deps: Canary['deps']) {
    this.deps = deps;
    this.schedule = new Schedule(deps.config, deps.routes);
    this.turns = new Turns({ store: deps.store, signal: this.stopping.signal, now: deps.now });
    setMaxListeners(0, this.stopping.signal);
  }

  /** Starts what is due, and settles when that has ended. Ticks may overlap. */
  async tick(known?: View): Promise<void> {
    const view = known ?? (await this.deps.registry.current());
    const now = this.deps.now();
    const busy = new Set(this.underWay.values());
    const due = [...view.models.values()].filter(
      ({ member, plan, probes }) =>
        !busy.has(member) && (this.schedule.due(plan, now) || this.schedule.probesDue(member, plan, probes, now)),
    );
    const choose = (plan: Plan, at: number): Due | undefined => this.schedule.due(plan, at);
    await Promise.all(
      due.map(({ member }) => this.examine(member, undefined, (exam) => this.runAndProbe(exam, choose))),
    );
  }

  /** A fresh run, whatever the gaps and the budget. */
  runFresh(member: Member): Promise<Run> {
    return this.examine(member, {}, (exam) =>
      this.runAndProbe(exam, () => ({ kind: 'start', trigger: 'manual' })),
    ) as Promise<Run>;
  }

  /** One run, without doubling another's: an interrupted one is resumed, and one that ends while this waits its turn counts. */
  async runOnce(member: Member, demand: Demand): Promise<Run> {
    const { store, registry } = this.deps;
    const before = (await registry.current()).of(member.model).plan.last?.id;
    let theirs: string | undefined;
    const choose = (plan: Plan, now: number): Due | undefined => {
      if (
        plan.last &&
        !plan.current &&
        (plan.last.id !== before || (this.schedule.isProbed(member) && awaitsItsProbes(plan, now)))
      ) {
        theirs = plan.last.id;
        return undefined;
      }
      return this.schedule.due(plan, now)?.kind === 'resume'
        ? { kind: 'resume' }
        : { kind: 'start', trigger: 'manual' };
    };
    const own = await this.examine(member, demand, (exam) => this.runAndProbe(exam, choose));
    return own ?? ((await runsOf(member.model.name).get(store, theirs as string)) as Run);
  }

  /** The probes alone, likewise without doubling another's. */
  async probeOnce(member: Member, demand: Demand): Promise<ProbeReport> {
    const stored = async (): Promise<ProbeReport | undefined> =>
      (await this.deps.registry.current()).of(member.model).probes;
    const before = (await stored())?.at;
    const work = async (exam: Exam): Promise<ProbeReport | undefined> => {
      const latest = await stored();
      return latest?.at === before || demand.cassette ? makeProbes(exam, true, demand.cassette) : latest;
    };
    return (await this.examine(member, demand, work)) as ProbeReport;
  }

  /** Ends the calls under way. What they had paid for stays on the cassette. */
  async stop(): Promise<void> {
    this.stopping.abort(
      new CanaryStopped('The canary was stopped by a reload or a shutdown. Its run will be resumed.'),
    );
    await Promise.allSettled(this.underWay.keys());
  }

  private async runAndProbe(
    exam: Exam,
    choose: (plan: Plan, now: number) => Due | undefined,
  ): Promise<Run | undefined> {
    const run = await makeRun(exam, choose);
    if (run) this.deps.onRun(exam.member, run);
    await makeProbes(exam, false);
    return run;
  }

  /** With no `demand`, it does nothing while another process has the lease. */
  private examine<R>(
    member: Member,
    demand: Demand | undefined,
    work: (exam: Exam) => Promise<R>,
  ): Promise<R | undefined> {
    const { config, store, registry, callModel, now } = this.deps;
    const underLease = async (lease: Exam['lease']): Promise<R> => {
      const ended = new AbortController();
      const sources = [lease.signal, this.stopping.signal];
      setMaxListeners(0, lease.signal);
      const end = (): void => ended.abort(sources.find(({ aborted }) => aborted)?.reason);
      for (const source of sources) source.addEventListener('abort', end);
      if (sources.some(({ aborted }) => aborted)) end();
      const examiner = new Examiner({
        member,
        lane: this.lane(member.model.provider.baseUrl),
        callModel,
        retryAfter: config.retryAfter,
        signal: ended.signal,
        now,
      });
      try {
        return await work({
          member,
          store,
          registry,
          schedule: this.schedule,
          lease,
          examiner,
          cassette: demand?.cassette,
          onProgress: demand?.onProgress,
          now,
        });
      } catch (error) {
        throw ended.signal.aborted ? ended.signal.reason : error;
      } finally {
        for (const source of sources) source.removeEventListener('abort', end);
      }
    };
    const job = this.lane(member)(() => this.turns.take(underLease, demand && (() => demand.onWait?.())))
      .catch((error: unknown) => Promise.reject(this.stopping.signal.aborted ? this.stopping.signal.reason : error))
      .finally(() => this.underWay.delete(job));
    this.underWay.set(job, member);
    return job;
  }

  private lane(key: string | Member): LimitFunction {
    const lane = this.lanes.get(key) ?? pLimit(1);
    this.lanes.set(key, lane);
    return lane;
  }
}
