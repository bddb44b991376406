import { EventEmitter } from 'node:events';
import type { Events } from '../gateway/events.ts';

const DEFERRED = ['call', 'judged', 'compared', 'delivered', 'held', 'refused'] as const;

/**
 * The same events, in order, at the end of each turn of the event loop. Bookkeeping then runs for many requests in a row,
 * and not between their writes to sockets, which keeps its code in the CPU's cache.
 */
export function deferred(events: Events, onError: (error: unknown) => void): Events {
  const later: Events = new EventEmitter();
  let queue: [(typeof DEFERRED)[number], unknown][] = [];
  const drain = (): void => {
    const due = queue;
    queue = [];
    for (const [name, event] of due) {
      try {
        later.emit(name, event as never);
      } catch (error) {
        onError(error);
      }
    }
  };
  for (const name of DEFERRED)
    events.on(name, (event: unknown) => {
      if (queue.push([name, event]) === 1) setImmediate(drain);
    });
  return later;
}
