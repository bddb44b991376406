import type { Dispatcher } from 'undici';
import { RecentHolds } from '../admin/recent-holds.ts';
import type { Config } from '../config/types.ts';
import { Captures } from '../fixtures/captures.ts';
import { Pins } from '../gateway/pins.ts';
import { HaltMemory } from '../models/halt-memory.ts';
import { Holds } from '../queue/holds.ts';
import { Reports } from '../report/reports.ts';
import { openStore } from '../store/open.ts';
import { ReadBatcher } from '../store/read-batcher.ts';
import type { Store } from '../store/store.ts';
import type { Log } from '../telemetry/log.ts';
import { Metrics } from '../telemetry/metrics.ts';
import { createDispatcher } from '../upstream/dispatcher.ts';
import { UpstreamHealth } from '../upstream/health.ts';
import { Ledger } from '../usage/ledger.ts';
import { ClientLimiter } from '../usage/limiter.ts';
import { UsageStats } from '../usage/stats.ts';
import type { Tracing } from './tracing.ts';

export interface Runtime {
  log: Log;
  now(): number;
  random(): number;
  tracing?: Tracing | undefined;
}

/** What lasts as long as the process, through any reload. */
export interface Resources extends Runtime {
  store: Store;
  reads: ReadBatcher;
  dispatcher: Dispatcher;
  health: UpstreamHealth;
  memory: HaltMemory;
  holds: Holds;
  pins: Pins;
  ledger: Ledger;
  usageStats: UsageStats;
  reports: Reports;
  limiter: ClientLimiter;
  captures: Captures;
  metrics: Metrics;
  /** Settings of the store that put halts and holds at risk. */
  storeWarnings: string[];
  recent: RecentHolds;
}

export async function openResources(config: () => Config, runtime: Runtime): Promise<Resources> {
  const { log, now } = runtime;
  const store = await openStore(config().store, log);
  const reads = new ReadBatcher(store);
  return {
    ...runtime,
    store,
    reads,
    dispatcher: createDispatcher(config().proxy),
    health: new UpstreamHealth(),
    memory: new HaltMemory({ store, log, now }),
    holds: new Holds({ store, reads, now, limits: () => config().limits }),
    pins: new Pins({ store, reads, now }),
    ledger: new Ledger({ store, now, cap: () => config().limits.ledger }),
    usageStats: new UsageStats({ store, now }),
    limiter: new ClientLimiter({ store, now, clients: () => config().auth.clients }),
    reports: new Reports({ store, now }),
    captures: new Captures({ store, now }),
    metrics: new Metrics(),
    storeWarnings: await store.warnings(),
    recent: new RecentHolds(),
  };
}
