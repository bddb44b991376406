import { setTimeout as sleep } from 'node:timers/promises';
import { StoreUnavailable } from './store.ts';

const RETRY_MS = 100;

/** Repeats `work` through a blip of the store, for up to `patienceMs` after its first failure. `work` must be safe to repeat. */
export function retryWhileUnavailable<R>(patienceMs: number, work: () => Promise<R>, until?: number): Promise<R> {
  return work().catch(async (error: unknown) => {
    const deadline = until ?? performance.now() + patienceMs;
    if (!(error instanceof StoreUnavailable) || performance.now() + RETRY_MS > deadline) throw error;
    await sleep(RETRY_MS);
    return retryWhileUnavailable(patienceMs, work, deadline);
  });
}

/** For a read that is begun early, and that nobody may turn out to await. */
export function ignoreUnhandled<R>(read: Promise<R>): Promise<R> {
  read.catch(() => undefined);
  return read;
}
