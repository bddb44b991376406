import { setTimeout as sleep } from 'node:timers/promises';
import type { Dispatcher } from 'undici';
import type { AlertSink } from '../config/types.ts';
import { digest } from '../json/digest.ts';
import { type Lease, takeLease } from '../store/lease.ts';
import type { Store } from '../store/store.ts';
import { transact } from '../store/transaction.ts';
import type { Log } from '../telemetry/log.ts';
import type { Alert } from './alert.ts';
import type { Channel } from './channel.ts';
import { inWords } from './messages.ts';
import { discardBefore, hasWork, nextAlert, type Outbox, outboxes, waitUntil } from './outbox.ts';
import { channelFor, type PostResult, post } from './post.ts';

const MAX_BACKOFF_MS = 60_000;
/** About four minutes of attempts. */
const MAX_DOUBTS = 10;
/** A receiver can answer 500 to one alert for ever. */
const MAX_AGE_MS = 3 * 24 * 3_600_000;
/** How long a flush sits out a back-off, and how long it goes on starting attempts. */
const FLUSH_PATIENCE_MS = 5000;
export const FLUSH_MS = 20_000;

export interface SenderDeps {
  store: Store;
  publicUrl: string | undefined;
  dispatcher: Dispatcher;
  log: Log;
  now(): number;
}

/** Sends one sink's outbox, in order. */
export class SinkWorker {
  readonly id: string;
  private readonly channel: Channel;
  private readonly log: Log;

  constructor(
    sink: AlertSink,
    private readonly around: SenderDeps,
  ) {
    // A webhook's secret is left out, so that its alerts outlive a rotation.
    this.id = digest([sink.type, sink.url, sink.type === 'pagerduty' ? sink.routingKey : '']);
    this.channel = channelFor(sink);
    this.log = around.log.child({ sink: `${sink.type} ${this.id.slice(0, 8)}` });
  }

  isDue(outbox: Outbox, flush: boolean): boolean {
    const now = this.around.now();
    const patience = flush ? FLUSH_PATIENCE_MS : outbox.failures === 0 ? this.channel.gapMs : 0;
    return hasWork(outbox, now, flush) && waitUntil(outbox.notBefore, now) <= patience;
  }

  /** Sends until nothing is due or the receiver fails. Does nothing while another process is at it. */
  async deliver(flush: boolean): Promise<void> {
    const { store, now } = this.around;
    const lease = await takeLease(store, `alerts:${this.id}`, now);
    if (!lease) return;
    const deadline = flush ? now() + FLUSH_MS : Infinity;
    try {
      let more = true;
      while (more && now() < deadline) more = await this.deliverNext(lease, flush);
    } finally {
      await lease.release();
    }
  }

  private async deliverNext(lease: Lease, flush: boolean): Promise<boolean> {
    const { store, now } = this.around;
    const turn = await transact(store, async (tx) => {
      await lease.guard(tx);
      const outbox = await tx.get(outboxes, this.id);
      if (!outbox || !this.isDue(outbox, flush)) return undefined;
      return { outbox, alert: await nextAlert(tx, this.id, outbox, now(), flush) };
    });
    if (!turn) return false;

    const { alert } = turn;
    // An alert's row is missing only if the store lost it, and that must not block the rest.
    const outcome = alert && (await this.send(alert, turn.outbox.notBefore));
    const done = !alert || !outcome || this.isDone(alert, outcome, turn.outbox);
    await transact(store, async (tx) => {
      await lease.guard(tx);
      const outbox = await tx.get(outboxes, this.id);
      if (!outbox) return;
      if (done) discardBefore(tx, this.id, outbox, turn.outbox.first + 1);
      tx.put(outboxes, this.id, alert && outcome ? this.after(outbox, alert, outcome, done) : outbox);
    });
    return done;
  }

  /** Undefined when the alert is not for this kind of receiver. */
  private async send(alert: Alert, notBefore: number): Promise<PostResult | undefined> {
    const { publicUrl, dispatcher, now } = this.around;
    let outcome: PostResult | undefined;
    for (const request of this.channel.posts(alert, inWords(alert.event, publicUrl), now())) {
      const wait = outcome ? 0 : waitUntil(notBefore, now());
      if (wait > 0) await sleep(wait);
      outcome = await post(this.channel, request, dispatcher, now());
      if (outcome.kind !== 'sent') break;
    }
    return outcome;
  }

  private isDone({ id, at, event }: Alert, outcome: PostResult, { failures, doubts }: Outbox): boolean {
    if (outcome.kind === 'sent') {
      if (failures > 0) this.log.info('Alerts are getting through again');
      return true;
    }
    const facts = { alert: id, type: event.type, problem: outcome.problem };
    const refused = outcome.kind === 'refusal' || (outcome.kind === 'ambiguous' && doubts + 1 >= MAX_DOUBTS);
    if (refused || this.around.now() - at > MAX_AGE_MS) {
      this.log.error(facts, 'Gave up on an alert');
      return true;
    }
    if (failures === 0) this.log.warn(facts, 'An alert did not get through, and will be sent again');
    return false;
  }

  private after(outbox: Outbox, { event }: Alert, outcome: PostResult, done: boolean): Outbox {
    const now = this.around.now();
    if (done || outcome.kind === 'sent') {
      const batchSentAt = 'items' in event ? { ...outbox.batchSentAt, [event.type]: now } : outbox.batchSentAt;
      return { ...outbox, batchSentAt, failures: 0, doubts: 0, notBefore: now + this.channel.gapMs };
    }
    const backoff = Math.min(1000 * 2 ** outbox.failures, MAX_BACKOFF_MS);
    const doubts = outbox.doubts + (outcome.kind === 'ambiguous' ? 1 : 0);
    return {
      ...outbox,
      failures: outbox.failures + 1,
      doubts,
      notBefore: now + Math.max(backoff, outcome.waitMs ?? 0),
    };
  }
}
