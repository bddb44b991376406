import type { Snapshot } from '../models/snapshot.ts';
import { retryWhileUnavailable } from '../store/retry.ts';
import type { Gateway } from './types.ts';

/** The models' standing, through a blip of the store. */
export function loadSnapshotOrWait({ config, registry }: Gateway): Promise<Snapshot> {
  return retryWhileUnavailable(config.timeouts.store, () => registry.snapshot());
}
