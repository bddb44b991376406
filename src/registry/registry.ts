import { timeOf } from '../json/shapes.ts';
import { newId } from '../store/id.ts';
import { headStart } from '../store/ride-out.ts';
import type { SharedReads } from '../store/shared-reads.ts';
import type { Store } from '../store/store.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { enrol } from './enrol.ts';
import { haltKeys, placeHalt } from './halts.ts';
import type { HaltMemory } from './memory.ts';
import { type Halt, type SeatRecord, seats } from './records.ts';
import { advance, REVISION } from './revision.ts';
import type { Member, Roster } from './roster.ts';
import { type IsServed, loadServed, recordServed } from './served.ts';
import { loadView, type View } from './view.ts';

export type HaltGrounds = Pick<Halt, 'cause' | 'reason' | 'by' | 'evidence'>;

/** One atomic change of standing. */
export interface Edit {
  tx: Transaction;
  now: number;
  /** In the order of `member.seats`. */
  seatsOf(member: Member): Promise<(SeatRecord | undefined)[]>;
  halt(member: Member, grounds: HaltGrounds): Promise<Halt>;
  isServed: IsServed;
}

/** The way to read and to change the standing of one configuration's models. */
export class Registry {
  readonly roster: Roster;
  /** Always so for a gateway. See `visit`. */
  isServed: IsServed = () => true;
  private enrolled: View | undefined;
  private trip: { read: Promise<unknown>; view: Promise<View> } | undefined;
  private loaded: { revision: string | undefined; memory: number; view: View | Promise<View> } | undefined;
  private readonly deps: { store: Store; reads: SharedReads; memory: HaltMemory; now(): number };

  constructor(roster: Roster, deps: Registry['deps']) {
    this.roster = roster;
    this.deps = deps;
  }

  /** The standing as of a store read issued after this call. This is the release check. */
  current(): Promise<View> {
    const { reads } = this.deps;
    const read = reads.read(REVISION);
    reads.hurry();
    if (this.trip?.read !== read) this.trip = { read, view: headStart(read.then((revision) => this.viewAt(revision))) };
    return this.trip.view;
  }

  /** For a gateway, often: records that this configuration serves, and carries halts over to its names and endpoints. */
  async serve(): Promise<void> {
    const view = await this.current();
    if (view === this.enrolled) return;
    await transact(this.deps.store, (tx) => {
      tx.urgent = true;
      return recordServed(tx, this.roster);
    });
    await this.edit(({ tx }) => enrol(tx, this.roster));
    this.enrolled = view;
  }

  /** For a command that runs the canary with no server. If gateways use the store, it may strike and halt only for what they ask too. */
  async visit(): Promise<void> {
    const isServed = await loadServed(this.deps.store, this.roster);
    if (isServed) this.isServed = isServed;
    else await this.edit(({ tx }) => enrol(tx, this.roster));
  }

  async edit<R>(work: (edit: Edit) => Promise<R>): Promise<R> {
    const placed = new Map<Member, Halt>();
    const result = await transact(this.deps.store, async (tx) => {
      placed.clear();
      const now = this.deps.now();
      const seatsOf: Edit['seatsOf'] = (member) =>
        tx.getMany(
          seats,
          member.seats.map(({ key }) => key),
        );
      const halt: Edit['halt'] = async (member, grounds) => {
        const standing = await placeHalt(tx, member, draftHalt(member, grounds, await seatsOf(member), now), now);
        placed.set(member, standing);
        return standing;
      };
      const outcome = await work({ tx, now, seatsOf, halt, isServed: this.isServed });
      if (tx.writes.length > 0) await advance(tx);
      return outcome;
    });
    for (const [member, halt] of placed) this.deps.memory.remember(haltKeys(member), halt, true);
    return result;
  }

  /** For a halt that the store would not take: it holds in this process now, and is stored as soon as it can be. */
  haltInMemory(member: Member, grounds: HaltGrounds): void {
    if (!grounds.evidence.every((miss) => this.isServed(member, miss))) return;
    this.deps.memory.remember(haltKeys(member), draftHalt(member, grounds, [], this.deps.now()), false);
  }

  private viewAt(revision: string | undefined): View | Promise<View> {
    const { memory } = this.deps;
    memory.observe(revision);
    if (this.loaded && this.loaded.revision === revision && this.loaded.memory === memory.version)
      return this.loaded.view;
    const { version } = memory;
    const view = this.load(revision);
    const loaded: Registry['loaded'] = { revision, memory: version, view };
    this.loaded = loaded;
    view.then(
      (ready) => {
        loaded.view = ready;
      },
      () => {
        if (this.loaded === loaded) this.loaded = undefined;
      },
    );
    return view;
  }

  private async load(revision: string | undefined): Promise<View> {
    const { store, reads, memory } = this.deps;
    const view = await loadView(store, this.roster, await memory.load());
    // The load took several reads. They make one picture only if nothing changed between them.
    const after = await reads.read(REVISION);
    return after === revision ? view : this.viewAt(after);
  }
}

/**
 * Since when nothing vouches for a model: the oldest of its routes' last clean runs. Undefined if a route has had none,
 * or if a clock that ran ahead dated one.
 */
export function lastCleanRunOf(
  member: Member,
  records: readonly (SeatRecord | undefined)[],
  now: number,
): string | undefined {
  const times = member.seats.flatMap(({ needsProof }, index) => records[index]?.lastCleanRun ?? (needsProof ? '' : []));
  return times.every((time) => Date.parse(time) <= now) ? times.sort()[0] : undefined;
}

function draftHalt(member: Member, grounds: HaltGrounds, records: (SeatRecord | undefined)[], now: number): Halt {
  const lastCleanRun = lastCleanRunOf(member, records, now);
  return {
    id: newId(now),
    model: member.model.name,
    endpoint: member.endpoint,
    at: timeOf(now),
    lastCleanRun,
    ...grounds,
  };
}
