import type { Config, Route } from '../config/types.ts';
import type { Verdict } from '../contract/types.ts';
import type { Registry } from '../models/registry.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Holds } from '../queue/holds.ts';
import type { HoldReason } from '../queue/item.ts';
import type { Store } from '../store/store.ts';
import type { CallModel, Cancellation, Completion, ModelRequest } from '../upstream/types.ts';

/** A client's request, on its route. */
export interface RequestContext {
  id: string;
  route: Route;
  client: string;
  request: ModelRequest;
  /** Cancelled when the client hangs up. */
  cancellation: Cancellation;
  traceparent?: string | undefined;
}

export type Pass = Extract<Verdict, { kind: 'pass' }>;

export interface Reply {
  kind: 'reply';
  /** A model's name, or `manual`. */
  model: string;
  completion: Completion;
  /** The provider's own JSON, on a route without a contract. */
  raw?: string | undefined;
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
export interface Refused {
  kind: 'refused';
  status: number;
  code: string;
  message: string;
  retryAfterMs?: number | undefined;
  /** A model has answered already, so the client's SDK should not ask again by itself. */
  final?: boolean;
  /** For the log, in the gateway's own words. The message may quote a model. */
  cause?: string;
}

/** Where live traffic is reported. Nothing here waits or throws. */
export interface Observer {
  arrived(context: RequestContext): void;
  delivered(
    context: RequestContext,
    upstream: Upstream,
    completion: Completion | undefined,
    pass: Pass | undefined,
  ): void;
  violated(context: RequestContext, upstream: Upstream): void;
  queueFull(): void;
  /** The store would not take a hold. */
  holdRefused(): void;
}

export interface Gateway {
  config: Config;
  store: Store;
  registry: Registry;
  holds: Holds;
  callModel: CallModel;
  observer: Observer;
  now(): number;
  random(): number;
}
