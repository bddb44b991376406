import { Table } from '../store/table.ts';
import type { FixtureResult } from './records.ts';
import type { Upstream, Upstreams } from './upstreams.ts';

/** Misses that await a verdict. While this is stored, no replica releases a reply of the model. */
export interface Recheck {
  model: string;
  endpoint: string;
  missed: FixtureResult[];
  /** Faults kept the last run from a verdict, so none is near. */
  stalled: boolean;
}

/** By model name. */
export const rechecks = new Table<Recheck>('rechecks');

/** Like a halt, a recheck holds for a model's name and for its endpoint. */
export function pauses(
  { model, endpoint }: Recheck,
  upstream: Pick<Upstream, 'endpoint'> & { model: { name: string } },
): boolean {
  return model === upstream.model.name || endpoint === upstream.endpoint;
}

/** Whether it falls to this model's runs to reach the verdict: the recheck is its own, under this name or a former one. */
export function isOwnRecheck(recheck: Recheck, upstream: Upstream, upstreams: Upstreams): boolean {
  return recheck.model === upstream.model.name || (pauses(recheck, upstream) && !upstreams.has(recheck.model));
}
