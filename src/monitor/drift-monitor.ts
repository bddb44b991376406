import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { fingerprintsOf, withFingerprints } from '../canary/fingerprints.ts';
import { SettingsSampler } from '../canary/live-settings.ts';
import { sameCause } from '../canary/schedule.ts';
import type { Route } from '../config/types.ts';
import { highest } from '../contract/severity.ts';
import type { Events } from '../gateway/events.ts';
import { canaryStates, type TriggerCause } from '../models/canary-state.ts';
import type { Registry } from '../models/registry.ts';
import type { Snapshot } from '../models/snapshot.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Completion } from '../protocol/types.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import type { Transaction } from '../store/transaction.ts';
import { transact } from '../store/transaction.ts';
import { type DriftState, forget, freshDrift, observe } from './drift.ts';

interface StoredDrift {
  state: DriftState;
  /** What each model was when its replies were counted. After a halt, a promotion or a change, they say nothing of it. */
  eras: Record<string, string>;
}

/** One client's replies on one route. Clients are kept apart, so that one's junk cannot hide a fall in another's. */
interface Stream {
  route: Route;
  client: string;
  models: string[];
  levels: number[];
  /** The stored state and this process's replies since, to notice a fall without waiting for the next write. */
  preview: DriftState | undefined;
}

interface PendingTriggers {
  causes: TriggerCause[];
  /** Each unfamiliar mark, with the client that saw it. */
  marks: Map<string, string>;
}

const drifts = new Table<StoredDrift>('drift');
/** While the store takes no writes, a stream stops growing here. */
const STREAM_CAP = 100_000;
const MARKS_CAP = 64;

/** Reads live traffic for reasons to bring a model's next run forward. It never strikes or halts. */
export class DriftMonitor {
  private readonly streams = new Map<Route, Map<string, Stream>>();
  private signs = new Map<Upstream, PendingTriggers>();
  private readonly familiar = new Map<Upstream, LRUCache<string, true>>();
  private readonly serially = pLimit(1);
  private readonly sampler: SettingsSampler;

  constructor(private readonly deps: { store: Store; registry: Registry; now(): number; onUrgent(): void }) {
    this.sampler = new SettingsSampler(deps);
  }

  subscribe(events: Events): void {
    events.on('arrived', ({ route, request }) => this.sampler.offer(route, request));
    events.on('call', ({ context, model, outcome }) => {
      if (outcome.kind !== 'fault' || outcome.fault.code !== 'rejected') return;
      // A setting that the provider rejects may be one that the model was proven without. All clients share this cause.
      if (context?.request.protocol.settings.has(outcome.fault.param ?? ''))
        this.raise(this.deps.registry.upstreams.get(model.name) as Upstream, { kind: 'violation', client: '' });
    });
    events.on('judged', ({ context, upstream, verdict }) => {
      if (verdict.kind !== 'pass') this.raise(upstream, { kind: 'violation', client: context.client });
    });
    events.on('delivered', ({ context: { route, client }, result: { upstream, completion, pass, queueId } }) => {
      if (upstream && !queueId)
        this.delivered(upstream, route, client, completion, highest(pass?.answers ?? [])?.level);
    });
  }

  private delivered(
    upstream: Upstream,
    route: Route,
    client: string,
    completion: Completion,
    level: number | undefined,
  ): void {
    for (const mark of fingerprintsOf(completion)) this.noteMark(upstream, client, mark);
    const levels = route.contract?.levels.length ?? 0;
    if (level === undefined || levels < 2) return;
    const stream = this.streamOf(route, client);
    if (stream.levels.length >= STREAM_CAP) return;
    stream.models.push(upstream.model.name);
    stream.levels.push(level);
    if (stream.preview && observe(stream.preview, upstream.model.name, level, levels)) this.deps.onUrgent();
  }

  /** Folds what this process has seen into what the replicas share. */
  flush(): Promise<void> {
    return this.serially(() => this.write());
  }

  /** The settings go first, for the run that a sign starts. No write's failure keeps the signs from being tried. */
  private async write(): Promise<void> {
    const busy = [...this.streams.values()]
      .flatMap((byClient) => [...byClient.values()])
      .filter(({ levels }) => levels.length > 0);
    try {
      await this.sampler.flush();
      if (busy.length > 0) await this.foldStreams(busy, await this.deps.registry.snapshot());
    } finally {
      await this.writeSigns();
    }
  }

  private async writeSigns(): Promise<void> {
    if (this.signs.size === 0) return;
    const signs = this.signs;
    this.signs = new Map();
    try {
      await this.deps.registry.edit(async ({ tx }) => {
        for (const [upstream, seen] of signs) await addToPlan(tx, upstream, seen);
      });
    } catch (error) {
      for (const [upstream, { causes, marks }] of signs) {
        for (const cause of causes) this.raise(upstream, cause);
        for (const [mark, client] of marks) this.keepMark(upstream, client, mark);
      }
      throw error;
    }
  }

  private async foldStreams(streams: Stream[], snapshot: Snapshot): Promise<void> {
    const counts = streams.map(({ levels }) => levels.length);
    // Raised before the commit, which may reset the test and then lose its acknowledgement.
    const foldOne = async (tx: Transaction, stream: Stream, index: number): Promise<DriftState> => {
      const { state, fallen } = await fold(tx, stream, counts[index] as number, snapshot);
      for (const model of fallen)
        this.raise(this.deps.registry.upstreams.get(model) as Upstream, { kind: 'drift', client: stream.client });
      return state;
    };
    const folded = await transact(this.deps.store, (tx) =>
      Promise.all(streams.map((stream, index) => foldOne(tx, stream, index))),
    );
    folded.forEach((state, index) => {
      const stream = streams[index] as Stream;
      stream.models.splice(0, counts[index]);
      stream.levels.splice(0, counts[index]);
      stream.preview = state;
      if (feed(state, stream, stream.levels.length).size > 0) this.deps.onUrgent();
    });
  }

  private streamOf(route: Route, client: string): Stream {
    const byClient = this.streams.get(route) ?? new Map<string, Stream>();
    let stream = byClient.get(client);
    if (!stream) {
      stream = { route, client, models: [], levels: [], preview: undefined };
      this.streams.set(route, byClient.set(client, stream));
      this.deps.onUrgent();
    }
    return stream;
  }

  private noteMark(upstream: Upstream, client: string, mark: string): void {
    const familiar = this.familiar.get(upstream) ?? new LRUCache<string, true>({ max: MARKS_CAP });
    if (familiar.has(mark)) return;
    this.familiar.set(upstream, familiar.set(mark, true));
    this.keepMark(upstream, client, mark);
  }

  private keepMark(upstream: Upstream, client: string, mark: string): void {
    const { marks } = this.signsOf(upstream);
    if (marks.size < MARKS_CAP) marks.set(mark, client);
  }

  private raise(upstream: Upstream, cause: TriggerCause): void {
    const { causes } = this.signsOf(upstream);
    if (!causes.some((other) => sameCause(other, cause))) causes.push(cause);
  }

  private signsOf(upstream: Upstream): PendingTriggers {
    const signs = this.signs.get(upstream) ?? { causes: [], marks: new Map() };
    this.signs.set(upstream, signs);
    return signs;
  }
}

/** Runs a stream's first `count` replies through the test, and gives the models whose severities fell. */
function feed(state: DriftState, { route, models, levels }: Stream, count: number): Set<string> {
  const fallen = new Set<string>();
  for (let index = 0; index < count; index++) {
    const model = models[index] as string;
    if (observe(state, model, levels[index] as number, route.contract?.levels.length ?? 0)) fallen.add(model);
  }
  return fallen;
}

async function fold(
  tx: Transaction,
  stream: Stream,
  count: number,
  snapshot: Snapshot,
): Promise<{ state: DriftState; fallen: Set<string> }> {
  const { route, client } = stream;
  const id = `${route.name} ${client} ${route.contract?.hash}`;
  const stored = (await tx.get(drifts, id)) ?? { state: freshDrift(), eras: {} };
  const eras = Object.fromEntries(
    [...route.models, ...route.fallback].map((model) => {
      const { upstream, bindings, standing } = snapshot.of(model);
      return [
        model.name,
        `${upstream.bindings.find((binding) => binding.route === route)?.key} ${bindings.get(route.name)?.promotion} ${standing.halted}`,
      ];
    }),
  );
  for (const [model, era] of Object.entries(stored.eras)) if (eras[model] !== era) forget(stored.state, model);
  const fallen = feed(stored.state, stream, count);
  tx.put(drifts, id, { state: stored.state, eras });
  return { state: stored.state, fallen };
}

async function addToPlan(tx: Transaction, upstream: Upstream, { causes, marks }: PendingTriggers): Promise<void> {
  const plan = await tx.get(canaryStates, upstream.planKey);
  if (!plan || upstream.bindings.length === 0) return;
  const fingerprints = withFingerprints(plan.fingerprints, marks.keys());
  const surprised = [...marks].filter(
    ([mark]) => plan.fingerprints.length > 0 && withFingerprints(plan.fingerprints, [mark]) !== plan.fingerprints,
  );
  const raised = [...plan.raised];
  for (const cause of [...causes, ...surprised.map(([, client]): TriggerCause => ({ kind: 'fingerprint', client }))]) {
    if (!raised.some((other) => sameCause(other, cause))) raised.push(cause);
  }
  if (raised.length > plan.raised.length || fingerprints !== plan.fingerprints)
    tx.put(canaryStates, upstream.planKey, { ...plan, raised, fingerprints });
}
