import type { Verdict } from '../contract/types.ts';
import type { StoredItem } from '../queue/item.ts';
import type { Call } from '../upstream/types.ts';
import type { Failover, UpstreamAnswer } from './failover.ts';

/** Sends a live stream's events on to the client. It settles when the client can take more. */
export type Sink = (model: string, frames: string, providerRequestId?: string) => Promise<void>;

export type Decision<Accepted> =
  | { kind: 'accept'; reply: Accepted }
  /** `moreCalls` is how many other models may still be asked. */
  | { kind: 'reject'; verdict: Exclude<Verdict, { kind: 'pass' }>; moreCalls: number };

/** An accepted reply, with the answer that it was read from. */
export interface Chosen<Accepted> {
  answer: UpstreamAnswer;
  reply: Accepted;
}

/** What one request's replies must pass, and what becomes of the request when one does or none does. */
export interface Policy<Accepted, End> {
  /** How the providers' replies are read. */
  readonly reading: Pick<Call, 'unjudged' | 'format' | 'side' | 'verbatim'>;
  /** Only a policy that checks nothing has one, so no other can stream a reply before it is judged. */
  readonly sink?: Sink | undefined;
  /** The client hears nothing until a reply has been judged. */
  readonly withholds?: boolean;
  /** The queue's item for the same request. */
  findItem?(): Promise<StoredItem | undefined>;
  /** What the queue has settled for the request, if anything: it stays held, or it has an answer. */
  answerFromQueue?(item: StoredItem | undefined): Promise<End | undefined>;
  decide(answer: UpstreamAnswer): Decision<Accepted>;
  /** Where an accepted reply is to wait for a second model's: whichever of the two should go out. */
  crossCheck?(first: Chosen<Accepted>, failover: Failover): Promise<Chosen<Accepted>> | undefined;
  deliver(reply: Accepted, failover: Failover, item: StoredItem | undefined): End | Promise<End>;
  fail(failover: Failover): End | Promise<End>;
}
