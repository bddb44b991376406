import type { Upstream } from '../models/upstreams.ts';
import type { Store } from '../store/store.ts';
import { cassetteTable } from './cassette.ts';
import { loadFixtureRequests } from './fixture-requests.ts';

/** Counted once for each run, since that reads every added fixture's request and anyone may ask for `/state`. */
const totals = new WeakMap<Upstream, { runId: string; total: number }>();

/** How far a run has got, on whichever replica. One that asks again starts with the answers that it has kept. */
export async function loadProgress(
  store: Store,
  upstream: Upstream,
  runId: string,
): Promise<{ done: number; total: number }> {
  let counted = totals.get(upstream);
  if (counted?.runId !== runId) {
    counted = { runId, total: (await loadFixtureRequests(store, upstream)).length };
    totals.set(upstream, counted);
  }
  return { done: await store.count(cassetteTable(upstream, 'fixtures').name), total: counted.total };
}
