import type { Dispatcher } from 'undici';
import { Attempt } from './attempt.ts';
import { dispatchOptions } from './endpoint.ts';
import { Room } from './room.ts';
import type { CallModel, CallSettings } from './types.ts';

/** Live traffic and the canary call models through this alone, so they cannot disagree about a reply. */
export function createCaller(dispatcher: Dispatcher, settings: CallSettings): CallModel {
  const room = new Room(Math.max(settings.limits.bytesInFlight, settings.limits.replyBytes));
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
