import { latestHalts } from '../models/halts.ts';
import type { Registry } from '../models/registry.ts';
import { wasSuspendedSince } from '../models/suspension.ts';
import type { Store } from '../store/store.ts';
import type { Resolution } from './item.ts';
import { resolutions } from './tables.ts';

/** An item's answer, unless the model that wrote it has been halted or suspended since. A promotion does not bring that answer back. */
export async function releasable(
  { store, registry }: { store: Store; registry: Registry },
  id: string,
): Promise<Resolution | undefined> {
  const resolution = await resolutions.get(store, id);
  const source = resolution?.source;
  if (!source) return resolution;
  const twins = [...registry.upstreams.values()].filter(({ endpoint }) => endpoint === source.endpoint);
  const since = await latestHalts.getMany(store, [source.model, ...twins.map(({ model }) => model.name)]);
  if (await wasSuspendedSince(store, source)) return undefined;
  const doubted =
    since.some((halt) => halt && (halt.widenedAt ?? halt.at) >= source.at) ||
    (await registry.snapshot()).isHalted(source);
  return doubted ? undefined : resolution;
}

/** Whether the model that wrote an answer is being rechecked, so that no client may have it yet. */
export async function awaitsRecheck(
  { registry }: { registry: Registry },
  resolution: Resolution | undefined,
): Promise<boolean> {
  return resolution?.source !== undefined && (await registry.snapshot()).isPaused(resolution.source);
}
