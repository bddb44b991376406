import type { View } from '../registry/view.ts';
import { rideOut } from '../store/ride-out.ts';
import type { Gateway } from './types.ts';

/** The models' standing, through a blip of the store. `begun` is a read of it that is already under way. */
export function currentView({ config, registry }: Gateway, begun?: Promise<View>): Promise<View> {
  return rideOut(config.timeouts.store, () => registry.current(), begun);
}
