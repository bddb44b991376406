import type { Route } from '../config/types.ts';
import type { StoredItem } from '../queue/item.ts';
import { RequestKey } from '../queue/same.ts';
import type { View } from '../registry/view.ts';
import { headStart } from '../store/ride-out.ts';
import type { Gateway, Live } from './types.ts';

/**
 * What the store is asked before any model is: the item that speaks for this request, and the models' standing.
 * It needs only the body's bytes, so where the route is evident it can be under way while they are parsed.
 */
export class LookUp {
  readonly key: RequestKey;
  readonly answer: () => Promise<[earlier: StoredItem | undefined, view: View]>;
  private readonly route: Route;
  private readonly bytes: Buffer;

  constructor({ config, holds, registry }: Gateway, route: Route, client: string, bytes: Buffer) {
    this.route = route;
    this.bytes = bytes;
    this.key = new RequestKey(route.name, client, bytes);
    // In this order, since `current` may send the trip off.
    this.answer = headStart(config.timeouts.store, () => Promise.all([holds.find(this.key), registry.current()]));
  }

  /** Parsing can give a request another route, or take a byte order mark off it. */
  isFor({ route, request }: Live): boolean {
    return route === this.route && request.bytes === this.bytes;
  }
}
