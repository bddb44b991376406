import type { Snapshot } from '../models/snapshot.ts';
import { newId } from '../store/id.ts';
import type { Store } from '../store/store.ts';
import { transact } from '../store/transaction.ts';
import { type Assessment, assess, observe } from './drift.ts';
import { current, type StoredEvidence, storedEvidence } from './evidence-store.ts';
import type { Observation } from './signals.ts';
import type { WatchedRoute } from './watched-route.ts';

/** While the store takes no writes, the replies that wait for it stop growing here. */
const UNWRITTEN_CAP = 10_000;
const BATCHES_KEPT = 32;

/** One route's evidence in one process: what the replicas share, and this process's replies since it last read that. */
export class RouteEvidence {
  /** When the shared evidence was last read. */
  syncedAt = Number.NEGATIVE_INFINITY;
  /** Set to have the next flush read it again, though there is nothing to write. */
  wanted = false;
  private view: StoredEvidence | undefined;
  private readonly assessments = new Map<string, Assessment>();
  private unwritten: Observation[] = [];
  /** Sent, and not acknowledged. The store may have it, so it is sent again unchanged. */
  private batch: { id: string; observations: Observation[] } | undefined;

  constructor(readonly watched: WatchedRoute) {}

  get needsSync(): boolean {
    return this.wanted || this.unwritten.length > 0 || this.batch !== undefined;
  }

  get stored(): StoredEvidence | undefined {
    return this.view;
  }

  assessmentOf(model: string): Assessment | undefined {
    return this.assessments.get(model);
  }

  add(observation: Observation): void {
    if (this.unwritten.length < UNWRITTEN_CAP) this.unwritten.push(observation);
    if (!this.view) return;
    const { tests } = this.watched;
    observe(this.view.evidence, tests, observation);
    this.assessments.set(observation.model, assess(this.view.evidence, tests, observation.model));
  }

  /** Adds this process's replies to the shared evidence, and takes in the other replicas'. Calls must not overlap. */
  async sync(store: Store, snapshot: Snapshot, now: number): Promise<void> {
    const { watched } = this;
    this.wanted = false;
    this.batch ??= { id: newId(now), observations: this.unwritten.splice(0) };
    const { id, observations } = this.batch;
    const view = await transact(store, async (tx) => {
      const stored = current(watched, snapshot, await tx.get(storedEvidence, watched.id));
      if (observations.length === 0 || stored.batches.includes(id)) return stored;
      for (const observation of this.unpardoned(observations, stored))
        observe(stored.evidence, watched.tests, observation);
      stored.batches = [...stored.batches, id].slice(-BATCHES_KEPT);
      tx.put(storedEvidence, watched.id, stored);
      // The row does not grow with traffic, and a suspension rests on it, so a full store takes it too.
      tx.urgent = true;
      return stored;
    });
    this.batch = undefined;
    this.syncedAt = now;
    this.unwritten = this.unpardoned(this.unwritten, view);
    this.view = view;
    for (const observation of this.unwritten) observe(view.evidence, watched.tests, observation);
    for (const [model] of view.generations) this.assessments.set(model, assess(view.evidence, watched.tests, model));
  }

  /** Leaves out the replies of a model that has been promoted since the last sync, or they could suspend it again at once. */
  private unpardoned(observations: Observation[], { generations }: StoredEvidence): Observation[] {
    const before = new Map(this.view?.generations ?? generations);
    const promoted = generations.filter(([model, { promotion }]) => before.get(model)?.promotion !== promotion);
    return observations.filter((each) => !promoted.some(([model]) => model === each.model));
  }
}
