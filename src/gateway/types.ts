import type { Config, Route } from '../config/types.ts';
import type { Pass } from '../contract/types.ts';
import type { Registry } from '../models/registry.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Completion, ModelRequest, Problem } from '../protocol/types.ts';
import type { Checkout } from '../queue/checkout.ts';
import type { Holds } from '../queue/holds.ts';
import type { HoldReason } from '../queue/item.ts';
import type { Store } from '../store/store.ts';
import type { CallModel, Verbatim } from '../upstream/types.ts';
import type { Affinity } from './affinity.ts';
import type { Latencies } from './cross-check.ts';
import type { Events } from './events.ts';
import type { Observation } from './observe.ts';
import type { Rejections } from './rejections.ts';

/** A client's request, on its route. */
export interface RequestContext {
  id: string;
  route: Route;
  client: string;
  request: ModelRequest;
  /** Aborts when the client hangs up. */
  signal: AbortSignal;
  /** The client's name for the work, such as a pull request's URL and commit. */
  ref?: string | undefined;
  checkout?: Checkout | undefined;
  /** The provider's own id for the call that gave the reply, or else for the last one. */
  providerRequestId?: string | undefined;
  /** The client's name for the conversation, from a session header. */
  session?: string | undefined;
  traceparent?: string | undefined;
}

/** What a request's end has on a route that observes. */
interface Observed {
  /** The client gets this in place of anything that the gateway would render. */
  verbatim?: Verbatim | undefined;
  observed?: Observation;
}

export interface Delivered extends Observed {
  kind: 'delivered';
  /** A model's name, or `manual`. */
  model: string;
  /** Undefined for a person's answer. */
  upstream: Upstream | undefined;
  completion: Completion;
  /** Undefined where nothing was checked. */
  pass: Pass | undefined;
  /** The provider's own JSON, where nothing was checked. */
  raw?: string | undefined;
  /** The client has had it already, as a live stream. */
  streamed?: boolean;
  /** Set when the reply is a queue item's answer. */
  queueId?: string;
}

export interface Held {
  kind: 'held';
  queueId: string;
  reason: HoldReason;
  message: string;
}

/** An ordinary error: nothing was delivered and nothing was queued. */
export interface Refused extends Problem, Observed {
  kind: 'refused';
  /** Why a hold could not be stored, in the gateway's own words, for the log. The message may quote a model. */
  cause?: string;
}

/** How a client's request ends. */
export type Result = Delivered | Held | Refused;

export interface Gateway {
  config: Config;
  store: Store;
  registry: Registry;
  holds: Holds;
  affinity: Affinity;
  rejections: Rejections;
  latencies: Latencies;
  /** The level below which a model's replies on a route are to be cross-checked now; 0 for none. */
  drift: {
    checkBelow(route: Route, upstream: Upstream): number;
    decisionOn(upstream: Upstream): Promise<unknown> | undefined;
  };
  callModel: CallModel;
  events: Events;
  now(): number;
  random(): number;
}
