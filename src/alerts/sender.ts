import { setTimeout as sleep } from 'node:timers/promises';
import type { AlertSink } from '../config/types.ts';
import { LeaseLost } from '../store/lease.ts';
import { StoreUnavailable } from '../store/store.ts';
import { ALL_EVENTS, collect, oldEvents, registerSinks } from './collect.ts';
import { events } from './events.ts';
import { type Outbox, outboxes } from './outbox.ts';
import { FLUSH_MS, type SenderDeps, SinkWorker } from './sink-worker.ts';

/** A tick waits this long for receivers. A slower delivery goes on behind it, so that it holds up no other sink. */
const TICK_WAIT_MS = 1000;
const PAGES_PER_TICK = 20;

interface Sender {
  /** Call it about once a second. With `flush` it skips the batching delay and waits for the receivers. */
  tick(options?: { flush?: boolean }): Promise<void>;
  /** Events and alerts that this process's sinks have yet to be sent. */
  backlog(): Promise<number>;
}

export function createSender(options: SenderDeps & { sinks: AlertSink[] }): Sender {
  const { store, log, now } = options;
  const workers = new Map(
    options.sinks.map((sink) => new SinkWorker(sink, options)).map((worker) => [worker.id, worker]),
  );
  const ids = [...workers.keys()];
  const underWay = new Map<string, Promise<void>>();

  const start = (worker: SinkWorker, flush: boolean): Promise<void> => {
    const delivery = worker
      .deliver(flush)
      .catch((error: unknown) => {
        // The alert stays in the outbox, for a later tick or another replica.
        if (error instanceof LeaseLost || error instanceof StoreUnavailable) return;
        log.error({ err: error }, 'Could not send an alert');
      })
      .finally(() => underWay.delete(worker.id));
    underWay.set(worker.id, delivery);
    return delivery;
  };

  const startDue = (found: (Outbox | undefined)[]): Promise<void>[] =>
    [...workers.values()].flatMap((worker, index) => {
      const outbox = found[index];
      return outbox && !underWay.has(worker.id) && worker.isDue(outbox, false) ? [start(worker, false)] : [];
    });

  const flushOne = async (worker: SinkWorker): Promise<void> => {
    await atMost(FLUSH_MS, underWay.get(worker.id));
    const outbox = await outboxes.get(store, worker.id);
    if (outbox && !underWay.has(worker.id) && worker.isDue(outbox, true)) await start(worker, true);
  };

  const collectPage = async (): Promise<boolean> => {
    if ((await store.count(events.name)) === 0) return false;
    const ranges = ids.length > 0 ? ALL_EVENTS : oldEvents(now());
    let found = false;
    for (const range of ranges) found = (await collect(store, range, ids, now(), log)) || found;
    return found;
  };

  const tick = async ({ flush = false } = {}): Promise<void> => {
    const known = await registerSinks(store, ids, now());
    let more = await collectPage();
    if (flush) {
      while (more) more = await collectPage();
      await Promise.all([...workers.values()].map(flushOne));
      return;
    }
    // The first page has what is urgent, so it goes out while the rest of a flood is collected.
    const started = startDue(more ? await outboxes.getMany(store, ids) : known);
    for (let page = 1; more && page < PAGES_PER_TICK; page++) more = await collectPage();
    if (started.length > 0) await atMost(TICK_WAIT_MS, Promise.all(started));
  };

  const backlog = async (): Promise<number> => {
    if (ids.length === 0) return 0;
    const [waiting, found] = await Promise.all([store.count(events.name), outboxes.getMany(store, ids)]);
    return found.reduce(
      (sum, outbox) => sum + (outbox ? outbox.next - outbox.first + outbox.gathering.length : 0),
      waiting,
    );
  };

  return { tick, backlog };
}

function atMost(ms: number, work: Promise<unknown> | undefined): Promise<unknown> {
  return Promise.race([work, sleep(ms, undefined, { ref: false })]);
}
