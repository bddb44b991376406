import type { Store } from '../store/store.ts';
import { ReportCounts } from './counts.ts';
import { ReportExamples } from './examples.ts';

/** All that is stored for the routes' reports. It outlives a reload. */
export class Reports {
  readonly counts: ReportCounts;
  readonly examples: ReportExamples;

  constructor(deps: { store: Store; now(): number }) {
    this.counts = new ReportCounts(deps);
    this.examples = new ReportExamples(deps);
  }

  async flush(): Promise<void> {
    await this.counts.flush();
    await this.examples.flush();
  }

  async expire(routes: Iterable<string>): Promise<void> {
    for (const route of routes) await this.counts.expire(route);
    await this.examples.expire();
  }
}
