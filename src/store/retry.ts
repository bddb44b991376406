import { setTimeout as sleep } from 'node:timers/promises';
import { StoreUnavailable } from './store.ts';

const RETRY_MS = 100;

/** Repeats `work` through a blip of the store, for up to `patienceMs` after its first failure. `work` must be safe to repeat. */
export async function retryWhileUnavailable<R>(patienceMs: number, work: () => Promise<R>): Promise<R> {
  for (let until: number | undefined; ; await sleep(RETRY_MS)) {
    try {
      return await work();
    } catch (error) {
      until ??= performance.now() + patienceMs;
      if (!(error instanceof StoreUnavailable) || performance.now() + RETRY_MS > until) throw error;
    }
  }
}

/** For a read that is begun early, and that nobody may turn out to await. */
export function ignoreUnhandled<R>(read: Promise<R>): Promise<R> {
  read.catch(() => undefined);
  return read;
}
