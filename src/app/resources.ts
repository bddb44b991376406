import type { Dispatcher } from 'undici';
import type { Config } from '../config/types.ts';
import { Captures } from '../fixtures/captures.ts';
import { Conduct } from '../provider/conduct.ts';
import { createDispatcher } from '../provider/dispatcher.ts';
import { Holds } from '../queue/holds.ts';
import { Ledger } from '../registry/ledger.ts';
import { HaltMemory } from '../registry/memory.ts';
import { Tally } from '../registry/tally.ts';
import { openStore } from '../store/open.ts';
import { SharedReads } from '../store/shared-reads.ts';
import type { Store } from '../store/store.ts';
import type { Log } from '../telemetry/log.ts';
import { Metrics } from '../telemetry/metrics.ts';
import { RecentHolds } from './recent-holds.ts';

export interface Surroundings {
  log: Log;
  now(): number;
  random(): number;
}

/** What lasts as long as the process, through any reload. */
export interface Resources extends Surroundings {
  store: Store;
  reads: SharedReads;
  dispatcher: Dispatcher;
  conduct: Conduct;
  memory: HaltMemory;
  holds: Holds;
  ledger: Ledger;
  tally: Tally;
  captures: Captures;
  metrics: Metrics;
  /** Settings of the store that put halts and holds at risk. */
  storeWarnings: string[];
  recent: RecentHolds;
}

export async function openResources(config: () => Config, surroundings: Surroundings): Promise<Resources> {
  const { log, now } = surroundings;
  const store = await openStore(config().store, log);
  const reads = new SharedReads(store);
  return {
    ...surroundings,
    store,
    reads,
    dispatcher: createDispatcher(config().proxy),
    conduct: new Conduct(),
    memory: new HaltMemory({ store, log, now }),
    holds: new Holds({ store, reads, now, limits: () => config().limits }),
    ledger: new Ledger({ store, now, cap: () => config().limits.ledger }),
    tally: new Tally({ store, now }),
    captures: new Captures({ store, now }),
    metrics: new Metrics(),
    storeWarnings: await store.warnings(),
    recent: new RecentHolds(),
  };
}
