import { setTimeout as sleep } from 'node:timers/promises';
import { raise, raiseCondition } from '../alerts/events.ts';
import { type Store, StoreUnavailable } from '../store/store.ts';
import { transact } from '../store/transaction.ts';
import type { Log } from '../telemetry/log.ts';
import { audit } from './audit.ts';
import { widen } from './halt-scope.ts';
import { announce, halts, latestHalts, liftId, lifts, putHalt, safeguard } from './halts.ts';
import type { Halt } from './records.ts';
import { advance, revisions, wentBack } from './revision.ts';

/** After a loss or a change of server, how long a replica waits before it serves, so that the others can restore halts that it never saw. */
const RESTORE_GRACE_MS = 2000;
const LOSS_QUIET_MS = 10_000;

/** The halts that this process knows of, so that a store that is emptied, rolled back or unwritable lifts none. It outlives a reload. */
export class HaltMemory {
  /** Changes when this process learns of a halt other than by reading it, or has cause to doubt what it read. */
  version = 0;
  /** There is something that the store has not yet taken. */
  owesWrites = false;
  private readonly known = new Map<string, { halt: Halt; announced: boolean }>();
  private revision: string | undefined;
  private incarnation: string;
  private loads = 0;
  private lossUnreported = false;
  private grace: Promise<void> | undefined;

  constructor(private readonly deps: { store: Store; log: Log; now(): number }) {
    this.incarnation = deps.store.incarnation();
  }

  remember(keys: readonly string[], halt: Halt, announced: boolean): void {
    for (const key of keys) {
      const known = announced ? undefined : this.known.get(key);
      this.known.set(key, known ? { ...known, halt: widen(known.halt, halt) } : { halt, announced });
    }
    this.version++;
    if (announced) return;
    this.owesWrites = true;
    this.deps.log.error(
      { model: halt.model },
      'the store did not take a halt; until it does, only this replica obeys it',
    );
  }

  /** Takes each reading of the revision, in order. */
  observe(revision: string | undefined): void {
    const incarnation = this.deps.store.incarnation();
    if (incarnation !== this.incarnation) {
      // A halt that only another replica saw can be lost with no sign of it in the revision.
      this.incarnation = incarnation;
      this.grace = sleep(RESTORE_GRACE_MS);
      this.version++;
    }
    if (revision === this.revision) return;
    if (wentBack(revisions.decode(this.revision), revisions.decode(revision))) {
      this.deps.log.error('the store was emptied or rolled back; restoring the halts that this replica knows of');
      this.lossUnreported = true;
      this.grace = sleep(RESTORE_GRACE_MS);
    }
    this.revision = revision;
  }

  /** Every halt that stands, by key, having put back any that the store lost. */
  async load(): Promise<Map<string, Halt>> {
    const { store } = this.deps;
    const turn = ++this.loads;
    const standing = await halts.all(store);
    for (const [key, stored] of standing) {
      const known = this.known.get(key);
      const halt = known && (known.halt.id === stored.id || !known.announced) ? widen(stored, known.halt) : stored;
      this.known.set(key, { halt, announced: true });
      // A halt that has lost some of its routes is restored as a lost one is.
      if (halt !== stored) standing.delete(key);
    }
    const gone = [...this.known].filter(([key]) => !standing.has(key));
    const lifted = await lifts.getMany(
      store,
      gone.map(([key, { halt }]) => liftId(key, halt)),
    );
    const lost = gone.filter((_, index) => !lifted[index]);
    for (const [key, entry] of gone.filter((_, index) => lifted[index])) {
      if (this.known.get(key) === entry) this.known.delete(key);
    }
    for (const [key, { halt }] of lost) standing.set(key, halt);
    try {
      if (lost.length > 0) await this.restore(lost);
      if (this.lossUnreported) await this.reportLoss();
      // A later load may have found a debt that this one did not.
      if (turn === this.loads) this.owesWrites = false;
    } catch (error) {
      if (!(error instanceof StoreUnavailable)) throw error;
      this.owesWrites = true;
    }
    await this.grace;
    return standing;
  }

  private async restore(lost: [string, { halt: Halt; announced: boolean }][]): Promise<void> {
    const now = this.deps.now();
    await transact(this.deps.store, async (tx) => {
      const restored = new Map<string, { halt: Halt; announced: boolean }>();
      for (const [key, entry] of lost) {
        const stored = await tx.get(halts, key);
        if (stored && (stored.id !== entry.halt.id || widen(stored, entry.halt) === stored)) continue;
        if (await tx.get(lifts, liftId(key, entry.halt))) continue;
        putHalt(tx, key, entry.halt);
        restored.set(entry.halt.id, entry);
      }
      if (restored.size === 0) return;
      const restoredHalts: string[] = [];
      for (const { halt, announced } of restored.values()) {
        if (announced) {
          if (halt.route === undefined) tx.put(latestHalts, halt.model, halt);
          audit(tx, now, { by: 'gateway', action: 'restore_halt', subject: halt.model, reason: halt.reason });
          restoredHalts.push(halt.model);
        } else announce(tx, halt, now);
      }
      if (restoredHalts.length > 0) raise(tx, { type: 'store_data_lost', restoredHalts, lostHolds: 0 }, now);
      safeguard(tx);
      await advance(tx);
    });
  }

  private async reportLoss(): Promise<void> {
    const { store, now } = this.deps;
    await raiseCondition(
      store,
      'store-data-lost',
      { type: 'store_data_lost', restoredHalts: [], lostHolds: 0 },
      now(),
      LOSS_QUIET_MS,
    );
    this.lossUnreported = false;
  }
}
