import type { Log } from '../telemetry/log.ts';
import { logError } from './log-error.ts';

/** Background work on a timer. Its turns never overlap, and a failure is logged once until it works again. */
export class PeriodicTask {
  private running: Promise<void> | undefined;
  private wanted = false;
  private failing = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly deps: { name: string; everyMs: number; log: Log; work(): Promise<unknown> }) {}

  start(): void {
    this.timer = setInterval(() => this.running ?? this.run(), this.deps.everyMs);
    void this.run();
  }

  /** Settles after a turn that began after this call. It never rejects. */
  run(): Promise<void> {
    this.wanted = true;
    this.running ??= this.drain();
    return this.running;
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    await this.running;
  }

  private async drain(): Promise<void> {
    const { name, log, work } = this.deps;
    // Lets `run` return first, so that work which asks for another turn finds this one under way.
    await undefined;
    while (this.wanted) {
      this.wanted = false;
      try {
        await work();
        this.failing = false;
      } catch (error) {
        if (!this.failing) logError(log, name, error);
        this.failing = true;
      }
    }
    this.running = undefined;
  }
}
