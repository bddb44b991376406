import type { StoreConfig } from '../config/types.ts';
import type { Log } from '../telemetry/log.ts';
import { requireFormat } from './format.ts';
import type { Store } from './store.ts';

/** Loads only the driver in use. Rejects with `StoreUnavailable` rather than wait for a store that is not there. */
export async function openStore(config: StoreConfig, log: Log): Promise<Store> {
  const store =
    config.kind === 'redis'
      ? await (await import('./redis/store.ts')).openRedis(config, log)
      : (await import('./embedded/store.ts')).openEmbedded(config.dir, log);
  try {
    await requireFormat(store);
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}
