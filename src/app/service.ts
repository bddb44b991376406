import { isDeepStrictEqual } from 'node:util';
import { ConfigError } from '../config/error.ts';
import type { Config } from '../config/types.ts';
import type { Snapshot } from '../models/snapshot.ts';
import { expirePairs } from '../monitor/pairs.ts';
import { countClosed, expireClosed, keepWithin } from '../queue/retention.ts';
import { ignoreUnhandled } from '../store/retry.ts';
import { StoreFull } from '../store/store.ts';
import { type App, assemble } from './assemble.ts';
import { Conditions } from './conditions.ts';
import { logError } from './log-error.ts';
import { PeriodicTask } from './periodic-task.ts';
import { openResources, type Resources, type Runtime } from './resources.ts';
import { StatusLogger } from './status-logger.ts';

/** These are bound when the process starts. */
const NEEDS_RESTART = ['listen', 'store', 'proxy'] as const;
/** A quarter of the time that replicas wait, after a loss, for each other to restore halts. */
const POLL_MS = 500;

/** The running product, with no port: the current app, and its background work. */
export class Service {
  app: App;
  /** Apps from before a reload, whose last requests may still have something to report. */
  private retired: { app: App; until: number }[] = [];
  private started = false;
  /** The last snapshot in which the registry recorded what this configuration serves. */
  private served: Snapshot | undefined;
  private readonly conditions = new Conditions();
  private readonly statusLogger = new StatusLogger();
  private readonly tasks: Record<
    'standing' | 'drift' | 'ledger' | 'usageStats' | 'reports' | 'limits' | 'captures' | 'alerts' | 'unsent' | 'upkeep',
    PeriodicTask
  >;

  /** Opens the store. Nothing runs in the background until `start`, which a one-off command never calls. */
  static async open(config: Config, runtime: Runtime): Promise<Service> {
    let service: Service | undefined;
    service = new Service(config, await openResources(() => service?.app.config ?? config, runtime));
    return service;
  }

  private constructor(
    config: Config,
    private readonly resources: Resources,
  ) {
    const { ledger, usageStats, captures, log } = resources;
    this.app = this.assemble(config);
    const task = (name: string, everyMs: number, work: () => Promise<unknown>): PeriodicTask =>
      new PeriodicTask({ name, everyMs, log, work: () => work().catch((error: unknown) => this.relieveIfFull(error)) });
    this.tasks = {
      standing: task('standing', POLL_MS, () => this.poll()),
      drift: task('drift', 500, () => this.flushDrift()),
      ledger: task('ledger', 500, () => ledger.flush()),
      usageStats: task('usageStats', 2000, () => usageStats.flush()),
      reports: task('reports', 2000, () => resources.reports.flush()),
      limits: task('limits', POLL_MS, () => resources.limiter.sync()),
      captures: task('captures', 1000, () => captures.refresh()),
      alerts: task('alerts', 1000, async () => this.app.config.alerts.length > 0 && this.app.sender.tick()),
      // With no sinks, all there is to do is to clear away events that are an hour old.
      unsent: task('alerts', 10_000, async () => this.app.config.alerts.length === 0 && this.app.sender.tick()),
      upkeep: task('upkeep', 60_000, () => this.upkeep()),
    };
  }

  start(): void {
    this.started = true;
    for (const task of Object.values(this.tasks)) task.start();
  }

  /** Switches to another configuration at once. It throws `ConfigError`, and changes nothing, if that needs a restart. */
  async reload(config: Config): Promise<void> {
    const old = this.app;
    const fixed = NEEDS_RESTART.filter((key) => !isDeepStrictEqual(config[key], old.config[key]));
    if (fixed.length > 0)
      throw new ConfigError(
        `A change of ${fixed.join(' or ')} needs a restart, so none of the new configuration was applied.`,
      );
    this.app = this.assemble(config);
    this.resources.log.level = config.log.level;
    this.retired.push({ app: old, until: old.now() + old.config.timeouts.total });
    old.unheard.stop();
    old.shadows.stop();
    await old.canary.stop();
    if (this.started) await this.tasks.standing.run();
  }

  /**
   * Stops the background work, writes what it had gathered, and closes the store. A gateway leaves unsent alerts to its
   * peers or to its next start. After a one-off command there may be neither.
   */
  async close({ sendAlerts = !this.started } = {}): Promise<void> {
    const { store, dispatcher, holds, pins, memory, log } = this.resources;
    const { drift, ledger, usageStats, reports, limits, standing } = this.tasks;
    const stopped = Object.values(this.tasks).map((task) => task.stop());
    this.started = false;
    this.app.unheard.stop();
    this.app.shadows.stop();
    await Promise.all([this.app.canary.stop(), ...stopped]);
    // Deferred events reach their subscribers first.
    await new Promise(setImmediate);
    await Promise.all([drift, ledger, usageStats, reports, limits, standing].map((task) => task.run()));
    if (memory.owesWrites) log.error('stopping with a halt or a report of lost data that the store has not taken');
    const last = [holds.close(), pins.settled(), sendAlerts ? this.sendLastAlerts() : undefined];
    await Promise.all(last).catch((error: unknown) => logError(log, 'shutdown', error));
    await Promise.all([dispatcher.destroy(), store.close(), this.resources.tracing?.close()]);
  }

  private assemble(config: Config): App {
    return assemble(config, this.resources, async () => {
      if (this.started) await this.tasks.drift.run();
      if (this.started) await this.tasks.standing.run();
    });
  }

  private async sendLastAlerts(): Promise<void> {
    await this.conditions.check(this.app, await this.app.registry.snapshot());
    await this.app.sender.tick({ flush: true });
  }

  /** A run outlasts many ticks, so this does not wait for it. */
  private async startDueRuns({ registry, canary, log }: App, snapshot: Snapshot): Promise<void> {
    const changed = snapshot !== this.served;
    if (changed) await registry.serve();
    this.served = snapshot;
    // `serve` may have changed the standing.
    canary.tick(changed ? undefined : snapshot).catch((error: unknown) => logError(log, 'canary', error));
  }

  private async flushDrift(): Promise<void> {
    for (const { app } of [...this.retired, this]) await app.drift.flush();
    this.retired = this.retired.filter(({ until }) => until > this.app.now());
  }

  /** One read of the standing serves all the work that depends on it. That read is also what notices a loss and restores the halts. */
  private async poll(): Promise<void> {
    const { app } = this;
    // First, so that its read goes in the same trip.
    const lostHolds = ignoreUnhandled(this.reportLostHolds());
    const snapshot = await app.registry.snapshot();
    app.unheard.follow(snapshot);
    const work: Promise<unknown>[] = [lostHolds];
    if (app.memory.owesWrites) work.push(app.memory.load());
    if (this.started && app === this.app)
      work.push(
        this.startDueRuns(app, snapshot),
        this.statusLogger.check(app, snapshot),
        this.conditions.check(app, snapshot),
      );
    await Promise.allSettled(work);
    await Promise.all(work);
  }

  private async reportLostHolds(): Promise<void> {
    const { holds, log } = this.resources;
    const lostHolds = await holds.checkForLoss();
    if (lostHolds > 0) log.error({ lostHolds }, 'the store has lost holds that it had acknowledged');
  }

  /** Passes a task's failure on, having made room for its next turn if that is what it lacked. */
  private async relieveIfFull(error: unknown): Promise<never> {
    if (error instanceof StoreFull) await this.resources.holds.relieveStore();
    throw error;
  }

  private async upkeep(): Promise<void> {
    const { store, storeWarnings, pins, now } = this.resources;
    storeWarnings.splice(0, storeWarnings.length, ...(await store.warnings()));
    await pins.trim(this.app.config.limits.conversations);
    await expireClosed(store, now());
    await countClosed(store);
    await this.resources.reports.expire(this.app.config.routes.keys());
    await expirePairs(store, this.app.config.models.keys(), now());
    await keepWithin(store, this.app.config.limits.queueBytes);
  }
}
