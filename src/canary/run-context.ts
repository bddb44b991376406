import type { CanaryConfig } from '../config/types.ts';
import type { Registry } from '../models/registry.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Lease } from '../store/lease.ts';
import type { Store } from '../store/store.ts';
import type { Cassette } from './cassette.ts';
import type { CanaryClient } from './client.ts';
import type { Schedule } from './schedule.ts';

export interface Progress {
  model: string;
  stage: 'fixtures' | 'probes';
  done: number;
  total: number;
}

/** What a run and its probes work with, while this process holds the canary's lease. */
export interface RunContext {
  upstream: Upstream;
  store: Store;
  registry: Registry;
  schedule: Schedule;
  onMiss: CanaryConfig['onMiss'];
  lease: Lease;
  client: CanaryClient;
  /** Recorded on and replayed from, besides the store's. */
  cassette: Cassette | undefined;
  onProgress: ((progress: Progress) => void) | undefined;
  now(): number;
}
