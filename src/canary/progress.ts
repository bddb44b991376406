import type { CanaryState } from '../models/canary-state.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Store } from '../store/store.ts';
import { cassetteTable } from './cassette.ts';

/** How far a run has got, on whichever replica. One that asks again starts with the answers that it has kept. */
export async function loadProgress(
  store: Store,
  upstream: Upstream,
  { fixtures }: NonNullable<CanaryState['current']>,
): Promise<{ done: number; total: number }> {
  const total = fixtures ?? upstream.bindings.reduce((sum, { questions }) => sum + questions.configured.size, 0);
  // A fixture that is asked again has several recordings.
  return { done: Math.min(await store.count(cassetteTable(upstream, 'fixtures').name), total), total };
}
