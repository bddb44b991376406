import { setTimeout as sleep } from 'node:timers/promises';
import { StoreUnavailable } from './store.ts';

const RETRY_MS = 100;

/** Repeats `work` through a blip of the store, for up to `patienceMs` after its first failure. `work` must be safe to repeat. */
export function retryWhileUnavailable<R>(patienceMs: number, work: () => Promise<R>): Promise<R> {
  return work().catch((error: unknown) => retry(error, performance.now() + patienceMs, work));
}

/** For a read that is begun early, and that nobody may turn out to await. */
export function ignoreUnhandled<R>(read: Promise<R>): Promise<R> {
  read.catch(() => undefined);
  return read;
}

async function retry<R>(error: unknown, until: number, work: () => Promise<R>): Promise<R> {
  if (!(error instanceof StoreUnavailable) || performance.now() + RETRY_MS > until) throw error;
  await sleep(RETRY_MS);
  return work().catch((next: unknown) => retry(next, until, work));
}
