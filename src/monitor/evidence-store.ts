import type { Route } from '../config/types.ts';
import type { Snapshot } from '../models/snapshot.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { type Evidence, forget, freshEvidence, pardon } from './drift.ts';
import type { WatchedRoute } from './watched-route.ts';

/** What a model was while its replies were counted. */
interface Generation {
  /** Its binding's key. Under another, it is another model. */
  key: string | undefined;
  promotion: string | undefined;
}

export interface StoredEvidence {
  evidence: Evidence;
  generations: [model: string, Generation][];
  /** The latest batches that it includes, so that one whose acknowledgement was lost is not counted twice. */
  batches: string[];
}

export interface WouldSuspend {
  model: string;
  at: string;
  reason: string;
}

/** By `WatchedRoute.id`. */
export const storedEvidence = new Table<StoredEvidence>('live-evidence');
/** On a route that only observes: each model's first finding that would have suspended it, by its name. */
export const wouldSuspendOn = (route: Route): Table<WouldSuspend> => new Table(`would-suspend:${route.name}`);

export async function wouldSuspend(store: Store, route: Route): Promise<WouldSuspend[]> {
  return [...(await wouldSuspendOn(route).all(store)).values()];
}

/** Brings stored evidence in line with the models as they stand: a changed one is forgotten, and a promoted one pardoned. */
export function current({ route, tests }: WatchedRoute, snapshot: Snapshot, stored?: StoredEvidence): StoredEvidence {
  const evidence = stored?.evidence ?? freshEvidence(tests);
  const generations = new Map(stored?.generations);
  for (const model of [...route.models, ...route.fallback]) {
    const { upstream, bindings } = snapshot.of(model);
    const key = upstream.bindings.find((binding) => binding.route === route)?.key;
    const promotion = bindings.get(route.name)?.promotion;
    const before = generations.get(model.name);
    if (before?.key !== key) forget(evidence, model.name);
    else if (before?.promotion !== promotion) pardon(evidence, model.name);
    generations.set(model.name, { key, promotion });
  }
  return { evidence, generations: [...generations], batches: stored?.batches ?? [] };
}
