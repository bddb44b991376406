import type { Registry } from '../registry/registry.ts';
import type { Member } from '../registry/roster.ts';
import type { Lease } from '../store/lease.ts';
import type { Store } from '../store/store.ts';
import type { Cassette } from './cassette.ts';
import type { Examiner } from './examiner.ts';
import type { Schedule } from './schedule.ts';

export interface Progress {
  model: string;
  stage: 'fixtures' | 'probes';
  done: number;
  total: number;
}

/** What a run and its probes work with, while this process holds the canary's lease. */
export interface Exam {
  member: Member;
  store: Store;
  registry: Registry;
  schedule: Schedule;
  lease: Lease;
  examiner: Examiner;
  /** Recorded on and replayed from, besides the store's. */
  cassette: Cassette | undefined;
  onProgress: ((progress: Progress) => void) | undefined;
  now(): number;
}
