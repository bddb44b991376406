import type { View } from '../registry/view.ts';
import { rideOut } from '../store/ride-out.ts';
import type { Gateway } from './types.ts';

/** The models' standing, through a blip of the store. */
export function currentView({ config, registry }: Gateway): Promise<View> {
  return rideOut(config.timeouts.store, () => registry.current());
}
