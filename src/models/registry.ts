import { timeOf } from '../json/shapes.ts';
import { newId } from '../store/id.ts';
import type { ReadBatcher } from '../store/read-batcher.ts';
import type { Store } from '../store/store.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { enrol } from './enrol.ts';
import type { HaltMemory } from './halt-memory.ts';
import { haltKeys, placeHalt } from './halts.ts';
import { type BindingState, bindingStates, type Halt } from './records.ts';
import { advance, REVISION } from './revision.ts';
import { type IsServed, loadServed, recordServed } from './served.ts';
import { loadSnapshot, type Snapshot } from './snapshot.ts';
import type { Upstream, Upstreams } from './upstreams.ts';

export type HaltGrounds = Pick<Halt, 'cause' | 'reason' | 'by' | 'evidence' | 'missed'>;

/** One atomic change of standing. */
export interface StandingChange {
  tx: Transaction;
  now: number;
  /** In the order of `upstream.bindings`. */
  loadBindings(upstream: Upstream): Promise<(BindingState | undefined)[]>;
  halt(upstream: Upstream, grounds: HaltGrounds): Promise<Halt>;
  isServed: IsServed;
}

/** The way to read and to change the standing of one configuration's models. */
export class Registry {
  /** Always so for a gateway. See `visit`. */
  isServed: IsServed = () => true;
  private enrolled: Snapshot | undefined;
  private loaded: { revision: string | undefined; memory: number; snapshot: Snapshot | Promise<Snapshot> } | undefined;

  constructor(
    readonly upstreams: Upstreams,
    private readonly deps: { store: Store; reads: ReadBatcher; memory: HaltMemory; now(): number },
  ) {}

  /** The standing as of a store read issued after this call. This is the release check. */
  async snapshot(): Promise<Snapshot> {
    return this.snapshotAt(await this.deps.reads.read(REVISION));
  }

  /** For a gateway, often: records that this configuration serves, and carries halts over to its names and endpoints. */
  async serve(): Promise<void> {
    const snapshot = await this.snapshot();
    if (snapshot === this.enrolled) return;
    await transact(this.deps.store, (tx) => {
      tx.urgent = true;
      return recordServed(tx, this.upstreams);
    });
    await this.edit(({ tx }) => enrol(tx, this.upstreams));
    this.enrolled = snapshot;
  }

  /** For a command that runs the canary with no server. If gateways use the store, it may strike and halt only for what they ask too. */
  async visit(): Promise<void> {
    const isServed = await loadServed(this.deps.store, this.upstreams);
    if (isServed) this.isServed = isServed;
    else await this.edit(({ tx }) => enrol(tx, this.upstreams));
  }

  async edit<R>(work: (edit: StandingChange) => Promise<R>): Promise<R> {
    const placed = new Map<Upstream, Halt>();
    const result = await transact(this.deps.store, async (tx) => {
      placed.clear();
      const now = this.deps.now();
      const loadBindings: StandingChange['loadBindings'] = (upstream) =>
        tx.getMany(
          bindingStates,
          upstream.bindings.map(({ key }) => key),
        );
      const halt: StandingChange['halt'] = async (upstream, grounds) => {
        const standing = await placeHalt(
          tx,
          upstream,
          draftHalt(upstream, grounds, await loadBindings(upstream), now),
          now,
        );
        placed.set(upstream, standing);
        return standing;
      };
      const outcome = await work({ tx, now, loadBindings, halt, isServed: this.isServed });
      if (tx.writes.length > 0) await advance(tx);
      return outcome;
    });
    for (const [upstream, halt] of placed) this.deps.memory.remember(haltKeys(upstream), halt, true);
    return result;
  }

  /** For a halt that the store would not take: it holds in this process now, and is stored as soon as it can be. */
  haltInMemory(upstream: Upstream, grounds: HaltGrounds): void {
    if (!grounds.evidence.every((miss) => this.isServed(upstream, miss))) return;
    this.deps.memory.remember(haltKeys(upstream), draftHalt(upstream, grounds, [], this.deps.now()), false);
  }

  private snapshotAt(revision: string | undefined): Snapshot | Promise<Snapshot> {
    const { memory } = this.deps;
    memory.observe(revision);
    if (this.loaded && this.loaded.revision === revision && this.loaded.memory === memory.version)
      return this.loaded.snapshot;
    const { version } = memory;
    const snapshot = this.load(revision);
    const loaded: Registry['loaded'] = { revision, memory: version, snapshot };
    this.loaded = loaded;
    snapshot.then(
      (ready) => {
        loaded.snapshot = ready;
      },
      () => {
        if (this.loaded === loaded) this.loaded = undefined;
      },
    );
    return snapshot;
  }

  private async load(revision: string | undefined): Promise<Snapshot> {
    const { store, reads, memory } = this.deps;
    const snapshot = await loadSnapshot(store, this.upstreams, await memory.load());
    // The load took several reads. They make one picture only if nothing changed between them.
    const after = await reads.read(REVISION);
    return after === revision ? snapshot : this.snapshotAt(after);
  }
}

/**
 * Since when nothing vouches for a model: the oldest of its routes' last clean runs. Undefined if a route has had none,
 * or if a clock that ran ahead dated one.
 */
export function lastCleanRunOf(
  upstream: Upstream,
  records: readonly (BindingState | undefined)[],
  now: number,
): string | undefined {
  const times = upstream.bindings.flatMap(
    ({ needsProof }, index) => records[index]?.lastCleanRun ?? (needsProof ? '' : []),
  );
  return times.every((time) => Date.parse(time) <= now) ? times.sort()[0] : undefined;
}

function draftHalt(upstream: Upstream, grounds: HaltGrounds, records: (BindingState | undefined)[], now: number): Halt {
  const lastCleanRun = lastCleanRunOf(upstream, records, now);
  return {
    id: newId(now),
    model: upstream.model.name,
    endpoint: upstream.endpoint,
    at: timeOf(now),
    lastCleanRun,
    ...grounds,
  };
}
