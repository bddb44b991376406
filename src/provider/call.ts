import type { Dispatcher } from 'undici';
import { Attempt } from './attempt.ts';
import { dispatchOptions } from './endpoint.ts';
import { Room } from './room.ts';
import type { CallModel, CallSettings } from './types.ts';

/** Live traffic and the canary call models through this alone, so they cannot disagree about a reply. */
export function createCaller(dispatcher: Dispatcher, settings: CallSettings): CallModel {
  // A quarter, since a reply that is being read leaves about three times its size in garbage.
  const room = new Room(Math.max(settings.limits.bytesInFlight / 4, settings.limits.replyBytes));
  return (call) =>
    new Promise((resolve) => {
      if (call.cancellation?.cancelled) return resolve({ kind: 'cancelled', latencyMs: 0 });
      const attempt = new Attempt(call, settings, room, resolve);
      try {
        dispatcher.dispatch(dispatchOptions(call), attempt);
      } catch (error) {
        attempt.onResponseError(undefined, error as Error);
      }
    });
}
