import type { EventEmitter } from 'node:events';
import type { Model } from '../config/types.ts';
import type { Verdict } from '../contract/types.ts';
import type { Run } from '../models/records.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Answered, Outcome } from '../upstream/types.ts';
import type { Purpose } from '../usage/traffic.ts';
import type { Delivered, Held, Refused, RequestContext } from './types.ts';

/** A request's end, emitted once its client has been answered. */
export interface Ended<Result> {
  context: RequestContext;
  result: Result;
  seconds: number;
}

/** Two models' verdicts on one request. `own` is the model under suspicion. */
export interface Comparison {
  kind: 'cross_check' | 'unheard';
  context: RequestContext;
  own: { upstream: Upstream; verdict: Verdict };
  /** It has no verdict if it failed or was late. */
  other: { upstream: Upstream; verdict: Verdict | undefined };
}

/** What happens to traffic, for whatever counts or watches it. A listener neither waits nor throws. */
export type Events = EventEmitter<{
  arrived: [RequestContext];
  /** One call to one model. The canary's have no context. `side` marks a side endpoint's. */
  call: [
    {
      context: RequestContext | undefined;
      model: Model;
      purpose: Purpose;
      outcome: Outcome;
      side?: boolean;
      unheard?: boolean | undefined;
    },
  ];
  judged: [
    {
      context: RequestContext;
      upstream: Upstream;
      verdict: Verdict;
      outcome: Answered;
      continues?: boolean | undefined;
    },
  ];
  compared: [Comparison];
  /** A canary run, once it is applied. */
  run: [{ model: Model; run: Omit<Run, 'results'> }];
  delivered: [Ended<Delivered>];
  held: [Ended<Held>];
  refused: [Ended<Refused>];
}>;
