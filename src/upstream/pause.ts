import type { Cancellation } from './types.ts';

/** Waits, but no longer than until it is cancelled. */
export function pause(ms: number, cancellation: Cancellation): Promise<void> {
  return new Promise((resolve) => {
    if (cancellation.cancelled) return resolve();
    const done = (): void => {
      clearTimeout(timer);
      cancellation.onCancel = undefined;
      resolve();
    };
    const timer = setTimeout(done, ms);
    cancellation.onCancel = done;
  });
}
