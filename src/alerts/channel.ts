import type { Alert } from './alert.ts';
import type { Words } from './messages.ts';

export interface Post {
  body: string;
  headers?: Record<string, string>;
}

/**
 * What a failure says of the alert. `outage`: nothing, so keep trying. `refusal`: it will never be taken.
 * `ambiguous`: it could be either, so try for a while.
 */
export type SendFailure = 'outage' | 'refusal' | 'ambiguous';

/** One kind of receiver: how to write to it, and how to read its answers. */
export interface Channel {
  url: string;
  /** None for an alert that is not for this kind of receiver. Each must be safe to send twice. */
  posts(alert: Alert, words: Words, now: number): Post[];
  /** For a status other than 2xx, 408, 429 and 5xx. */
  classify(status: number): SendFailure;
  /** The least time between two alerts. */
  gapMs: number;
  /** The wait after a 429 with no Retry-After. */
  throttledMs: number;
}
