import { isDeepStrictEqual } from 'node:util';
import { ConfigError } from '../config/error.ts';
import type { Config } from '../config/types.ts';
import { expireClosed } from '../queue/closing.ts';
import { Announcer } from './announcer.ts';
import { type App, assemble } from './assemble.ts';
import { Chore } from './chore.ts';
import { Conditions } from './conditions.ts';
import { openResources, type Resources, type Surroundings } from './resources.ts';
import { reportTrouble } from './trouble.ts';

/** These are bound when the process starts. */
const NEEDS_RESTART = ['listen', 'store', 'proxy'] as const;

/** The running product, with no port: the current app, and its background work. */
export class Service {
  app: App;
  /** Apps from before a reload, whose last requests may still have something to report. */
  private retired: { app: App; until: number }[] = [];
  private started = false;
  private readonly resources: Resources;
  private readonly conditions = new Conditions();
  private readonly announcer = new Announcer();
  private readonly chores: Record<
    'canary' | 'watch' | 'ledger' | 'tally' | 'losses' | 'captures' | 'conditions' | 'status' | 'alerts' | 'upkeep',
    Chore
  >;

  /** Opens the store. Nothing runs in the background until `start`, which a one-off command never calls. */
  static async open(config: Config, surroundings: Surroundings): Promise<Service> {
    let service: Service | undefined;
    service = new Service(config, await openResources(() => service?.app.config ?? config, surroundings));
    return service;
  }

  private constructor(config: Config, resources: Resources) {
    const { ledger, tally, captures, log } = resources;
    this.resources = resources;
    this.app = this.assemble(config);
    const chore = (name: string, everyMs: number, work: () => Promise<unknown>): Chore =>
      new Chore({ name, everyMs, log, work });
    this.chores = {
      canary: chore('canary', 250, () => this.startDueRuns()),
      watch: chore('watch', 500, () => this.flushWatches()),
      ledger: chore('ledger', 500, () => ledger.flush()),
      tally: chore('tally', 2000, () => tally.flush()),
      losses: chore('losses', 500, () => this.makeGoodLosses()),
      captures: chore('captures', 1000, () => captures.refresh()),
      conditions: chore('conditions', 1000, () => this.conditions.check(this.app)),
      status: chore('status', 500, () => this.announcer.check(this.app)),
      alerts: chore('alerts', 500, () => this.app.sender.tick()),
      upkeep: chore('upkeep', 60_000, () => this.upkeep()),
    };
  }

  start(): void {
    this.started = true;
    for (const chore of Object.values(this.chores)) chore.start();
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
    await old.canary.stop();
  }

  /**
   * Stops the background work, writes what it had gathered, and closes the store. A gateway leaves unsent alerts to its
   * peers or to its next start. After a one-off command there may be neither.
   */
  async close({ sendAlerts = !this.started } = {}): Promise<void> {
    const { store, dispatcher, holds, memory, log } = this.resources;
    const { watch, ledger, tally, losses } = this.chores;
    const stopped = Object.values(this.chores).map((chore) => chore.stop());
    this.started = false;
    await Promise.all([this.app.canary.stop(), ...stopped]);
    await Promise.all([watch, ledger, tally, losses].map((chore) => chore.run()));
    if (memory.owesWrites) log.error('stopping with a halt or a report of lost data that the store has not taken');
    const last = [holds.close(), sendAlerts ? this.sendLastAlerts() : undefined];
    await Promise.all(last).catch((error: unknown) => reportTrouble(log, 'shutdown', error));
    await Promise.all([dispatcher.destroy(), store.close()]);
  }

  private assemble(config: Config): App {
    return assemble(config, this.resources, async () => {
      if (this.started) await this.chores.watch.run();
      if (this.started) await this.chores.canary.run();
    });
  }

  private async sendLastAlerts(): Promise<void> {
    await this.conditions.check(this.app);
    await this.app.sender.tick({ flush: true });
  }

  /** A run outlasts many ticks, so this does not wait for it. */
  private async startDueRuns(): Promise<void> {
    const { registry, canary, log } = this.app;
    await registry.current();
    canary.tick().catch((error: unknown) => reportTrouble(log, 'canary', error));
  }

  private async flushWatches(): Promise<void> {
    for (const { app } of [...this.retired, this]) await app.watch.flush();
    this.retired = this.retired.filter(({ until }) => until > this.app.now());
  }

  /** Reading the standing is what notices an emptied store and restores the halts. */
  private async makeGoodLosses(): Promise<void> {
    const { registry, memory, holds, log } = this.app;
    await registry.current();
    if (memory.owesWrites) await memory.load();
    const lostHolds = await holds.checkForLoss();
    if (lostHolds > 0) log.error({ lostHolds }, 'the store has lost holds that it had acknowledged');
  }

  private async upkeep(): Promise<void> {
    const { store, storeWarnings, now } = this.resources;
    storeWarnings.splice(0, storeWarnings.length, ...(await store.warnings()));
    await expireClosed(store, now());
  }
}
