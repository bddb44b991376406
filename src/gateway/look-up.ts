import type { Route } from '../config/types.ts';
import type { Snapshot } from '../models/snapshot.ts';
import { RequestKey } from '../queue/dedupe.ts';
import type { StoredItem } from '../queue/item.ts';
import { ignoreUnhandled, retryWhileUnavailable } from '../store/retry.ts';
import type { Gateway, RequestContext } from './types.ts';

interface Found {
  earlier: StoredItem | undefined;
  snapshot: Snapshot;
}

/**
 * What the store is asked before any model is: the item that speaks for this request, and the models' standing.
 * It needs only the body's bytes, so where the route is evident it can be under way while they are parsed.
 */
export class LookUp {
  readonly key: RequestKey;
  private readonly first: Promise<Found>;
  private readonly gateway: Gateway;
  private readonly route: Route;
  private readonly bytes: Buffer;

  constructor(gateway: Gateway, route: Route, client: string, bytes: Buffer) {
    this.gateway = gateway;
    this.route = route;
    this.bytes = bytes;
    this.key = new RequestKey(route.name, client, bytes);
    this.first = ignoreUnhandled(this.ask());
  }

  answer(): Promise<Found> {
    return retryWhileUnavailable(this.gateway.config.timeouts.store, () => this.ask(), this.first);
  }

  /** Parsing can give a request another route, or take a byte order mark off it. */
  isFor({ route, request }: RequestContext): boolean {
    return route === this.route && request.bytes === this.bytes;
  }

  private async ask(): Promise<Found> {
    // In this order, since `current` may send the trip off.
    const earlier = this.gateway.holds.find(this.key);
    const snapshot = this.gateway.registry.snapshot();
    return { earlier: await earlier, snapshot: await snapshot };
  }
}
