import { CanaryStopped } from '../canary/canary.ts';
import { LeaseLost } from '../store/lease.ts';
import { StoreUnavailable } from '../store/store.ts';
import type { Log } from '../telemetry/log.ts';

/** Logs a failure that no client is waiting to hear of, or that is a bug. */
export function logError(log: Log, task: string, error: unknown): void {
  if (error instanceof CanaryStopped) return;
  if (error instanceof StoreUnavailable || error instanceof LeaseLost) {
    log.warn({ task }, error.message);
    return;
  }
  // Only where it happened: an unexpected error's message may quote a prompt or a reply, as JSON.parse's does.
  const { name, message, stack } = error instanceof Error ? error : new Error();
  log.error(
    { task, error: name, at: stack?.slice(stack.indexOf(message) + message.length).trim() },
    'unexpected error',
  );
}
