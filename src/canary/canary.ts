import { setMaxListeners } from 'node:events';
import pLimit, { type LimitFunction } from 'p-limit';
import type { CanaryConfig, Route } from '../config/types.ts';
import type { CanaryState } from '../models/canary-state.ts';
import { isOwnRecheck } from '../models/rechecks.ts';
import { type ProbeReport, type Run, runsOf } from '../models/records.ts';
import type { Registry } from '../models/registry.ts';
import type { ModelSnapshot, Snapshot } from '../models/snapshot.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Store } from '../store/store.ts';
import type { CallModel } from '../upstream/types.ts';
import type { CassetteFile } from './cassette-file.ts';
import { CanaryClient } from './client.ts';
import { type DryRunOptions, dryRun } from './dry-run.ts';
import { type DryRunJob, driveDryRun } from './dry-run-job.ts';
import { type DryRunReport, neverPassed } from './dry-run-report.ts';
import { gatherHaltEvidence } from './halt-evidence.ts';
import { makeProbes } from './probing.ts';
import { makeRun } from './run.ts';
import type { Progress, RunContext } from './run-context.ts';
import { awaitsItsProbes, type Due, Schedule } from './schedule.ts';
import { SharedLease } from './shared-lease.ts';

/** For a run that a person or a cron line asks for. */
export interface ManualRun {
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
  private readonly turns: SharedLease;
  /** A shadow's slow run must not keep another process from proving a model that serves. */
  private readonly shadowTurns: SharedLease;
  /** Calls to one address are serial, since concurrency blurs errors with answers. So are the runs of one model. */
  private readonly lanes = new Map<string | Upstream, LimitFunction>();
  private readonly underWay = new Map<Promise<unknown>, Upstream>();
  private readonly dryRuns = new Set<Promise<unknown>>();

  constructor(
    private readonly deps: {
      config: CanaryConfig;
      routes: Route[];
      store: Store;
      registry: Registry;
      callModel: CallModel;
      now(): number;
      onRun(upstream: Upstream, run: Run): void;
    },
  ) {
    this.schedule = new Schedule(deps.config, deps.routes);
    const leasing = { store: deps.store, signal: this.stopping.signal, now: deps.now };
    this.turns = new SharedLease('canary', leasing);
    this.shadowTurns = new SharedLease('canary-shadows', leasing);
    setMaxListeners(0, this.stopping.signal);
  }

  /** Starts what is due, and settles when that has ended. Ticks may overlap. */
  async tick(known?: Snapshot): Promise<void> {
    const snapshot = known ?? (await this.deps.registry.snapshot());
    const now = this.deps.now();
    const busy = new Set(this.underWay.values());
    const due = [...snapshot.models.values()].filter(
      (own) =>
        !busy.has(own.upstream) &&
        (this.due(own, own.canaryState, now) ||
          this.schedule.probesDue(own.upstream, own.canaryState, own.probes, now)),
    );
    const run = (own: ModelSnapshot): Promise<unknown> =>
      this.examine(own.upstream, undefined, (context) =>
        this.runAndProbe(context, (canaryState, at) => this.due(own, canaryState, at)),
      );
    await Promise.all(due.map(run));
  }

  /** A fresh run, whatever the gaps and the budget. */
  runFresh(upstream: Upstream): Promise<Run> {
    return this.examine(upstream, {}, (context) =>
      this.runAndProbe(context, () => ({ kind: 'start', trigger: 'manual' })),
    ) as Promise<Run>;
  }

  /** One run, without doubling another's: an interrupted one is resumed, and one that ends while this waits its turn counts. */
  async runOnce(upstream: Upstream, demand: ManualRun): Promise<Run> {
    const { store, registry } = this.deps;
    const before = (await registry.snapshot()).of(upstream.model).canaryState.last?.id;
    let theirs: string | undefined;
    const choose = (canaryState: CanaryState, now: number): Due | undefined => {
      if (
        canaryState.last &&
        !canaryState.current &&
        (canaryState.last.id !== before || (this.schedule.isProbed(upstream) && awaitsItsProbes(canaryState, now)))
      ) {
        theirs = canaryState.last.id;
        return undefined;
      }
      return this.schedule.due(canaryState, now)?.kind === 'resume'
        ? { kind: 'resume' }
        : { kind: 'start', trigger: 'manual' };
    };
    const own = await this.examine(upstream, demand, (context) => this.runAndProbe(context, choose));
    return own ?? ((await runsOf(upstream.model.name).get(store, theirs as string)) as Run);
  }

  /** The probes alone, likewise without doubling another's. */
  async probeOnce(upstream: Upstream, demand: ManualRun): Promise<ProbeReport> {
    const stored = async (): Promise<ProbeReport | undefined> =>
      (await this.deps.registry.snapshot()).of(upstream.model).probes;
    const before = (await stored())?.at;
    const work = async (context: RunContext): Promise<ProbeReport | undefined> => {
      const latest = await stored();
      return latest?.at === before || demand.cassette ? makeProbes(context, true, demand.cassette) : latest;
    };
    return (await this.examine(upstream, demand, work)) as ProbeReport;
  }

  /** Asks the fixtures and changes no standing. It takes no lease, so the real runs go on beside it. */
  async dryRun(upstreams: readonly Upstream[], options: DryRunOptions): Promise<DryRunReport> {
    const { store, config } = this.deps;
    const signal = AbortSignal.any([this.stopping.signal, options.signal ?? []].flat());
    setMaxListeners(0, signal);
    const models = await Promise.all(
      upstreams.map((upstream) => dryRun({ store, upstream, client: this.clientFor(upstream, signal) }, options)),
    ).catch((error: unknown) => Promise.reject(signal.aborted ? signal.reason : error));
    return { repeat: options.repeat, onMiss: config.onMiss, models, neverPassed: neverPassed(models) };
  }

  /** The same for a stored dry run, whose row gets the progress and the report. */
  async dryRunJob(upstreams: readonly Upstream[], job: DryRunJob): Promise<void> {
    const work = driveDryRun(this.deps, job, (options) => this.dryRun(upstreams, options));
    this.dryRuns.add(work);
    try {
      await work;
    } catch (error) {
      if (!(error instanceof CanaryStopped)) throw error;
    } finally {
      this.dryRuns.delete(work);
    }
  }

  /** Ends the calls under way. What they had paid for stays on the cassette. */
  async stop(): Promise<void> {
    this.stopping.abort(
      new CanaryStopped('The canary was stopped by a reload or a shutdown. Its run will be resumed.'),
    );
    await Promise.allSettled([...this.underWay.keys(), ...this.dryRuns]);
  }

  private due(own: ModelSnapshot, canaryState: CanaryState, now: number): Due | undefined {
    const recheck = own.rechecks.some((each) => isOwnRecheck(each, own.upstream, this.deps.registry.upstreams));
    // A run that has ended since `own` was read may have settled what it was owed.
    const current = canaryState.runs === own.canaryState.runs;
    const owed = current ? this.schedule.owed(canaryState, { firstRun: own.leftObserving, recheck }, now) : undefined;
    return this.schedule.due(canaryState, now) ?? owed;
  }

  private async runAndProbe(
    context: RunContext,
    choose: (canaryState: CanaryState, now: number) => Due | undefined,
  ): Promise<Run | undefined> {
    const run = await makeRun(context, choose);
    if (run) this.deps.onRun(context.upstream, run);
    await gatherHaltEvidence(context);
    await makeProbes(context, false);
    return run;
  }

  /** With no `demand`, it does nothing while another process has the lease. */
  private examine<R>(
    upstream: Upstream,
    demand: ManualRun | undefined,
    work: (context: RunContext) => Promise<R>,
  ): Promise<R | undefined> {
    const { config, store, registry, now } = this.deps;
    const underLease = async (lease: RunContext['lease']): Promise<R> => {
      const ended = new AbortController();
      const sources = [lease.signal, this.stopping.signal];
      setMaxListeners(0, lease.signal);
      const end = (): void => ended.abort(sources.find(({ aborted }) => aborted)?.reason);
      for (const source of sources) source.addEventListener('abort', end);
      if (sources.some(({ aborted }) => aborted)) end();
      try {
        return await work({
          upstream,
          store,
          registry,
          schedule: this.schedule,
          onMiss: config.onMiss,
          lease,
          client: this.clientFor(upstream, ended.signal),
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
    const turns = upstream.onlyShadows ? this.shadowTurns : this.turns;
    const job = this.lane(upstream)(() => turns.take(underLease, demand && (() => demand.onWait?.())))
      .catch((error: unknown) => Promise.reject(this.stopping.signal.aborted ? this.stopping.signal.reason : error))
      .finally(() => this.underWay.delete(job));
    this.underWay.set(job, upstream);
    return job;
  }

  private clientFor(upstream: Upstream, signal: AbortSignal): CanaryClient {
    const { config, callModel, now } = this.deps;
    const { baseUrl } = upstream.model.provider;
    // A slow shadow must not delay the proof of a model that serves.
    const lane = this.lane(upstream.onlyShadows ? `shadows ${baseUrl}` : baseUrl);
    return new CanaryClient({ upstream, lane, callModel, retryAfter: config.retryAfter, signal, now });
  }

  private lane(key: string | Upstream): LimitFunction {
    const lane = this.lanes.get(key) ?? pLimit(1);
    this.lanes.set(key, lane);
    return lane;
  }
}
