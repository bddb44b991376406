import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Route } from '../config/types.ts';
import type { ChatRequest, Completion, Fault } from '../provider/types.ts';
import { type Cause, plans } from '../registry/plan.ts';
import type { Registry } from '../registry/registry.ts';
import type { Member } from '../registry/roster.ts';
import type { View } from '../registry/view.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import type { Transaction } from '../store/transaction.ts';
import { transact } from '../store/transaction.ts';
import { type DriftState, forget, freshDrift, observe } from './drift.ts';
import { marksOf, withMarks } from './fingerprints.ts';
import { SETTING_NAMES, SettingsSampler } from './live-settings.ts';
import { sameCause } from './schedule.ts';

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

interface Signs {
  causes: Cause[];
  /** Each unfamiliar mark, with the client that saw it. */
  marks: Map<string, string>;
}

const drifts = new Table<StoredDrift>('drift');
/** While the store takes no writes, a stream stops growing here. */
const STREAM_CAP = 100_000;
const MARKS_CAP = 64;

/** Reads live traffic for reasons to bring a model's next run forward. It never strikes or halts. */
export class Watch {
  private readonly streams = new Map<Route, Map<string, Stream>>();
  private signs = new Map<Member, Signs>();
  private readonly familiar = new Map<Member, LRUCache<string, true>>();
  /** A model's replies nearly always name the build that its last one did. */
  private readonly lastBuilds = new Map<Member, Pick<Completion, 'model' | 'fingerprint'>>();
  private readonly serially = pLimit(1);
  private readonly deps: { store: Store; registry: Registry; now(): number; onUrgent(): void };
  private readonly sampler: SettingsSampler;

  constructor(deps: Watch['deps']) {
    this.deps = deps;
    this.sampler = new SettingsSampler(deps);
  }

  arrived(route: Route, request: ChatRequest): void {
    this.sampler.offer(route, request);
  }

  /** A setting that the provider rejects may be one that the model was proven without. All clients share this cause. */
  faulted(member: Member, { code, param = '' }: Fault): void {
    if (code === 'rejected' && SETTING_NAMES.has(param)) this.raise(member, { kind: 'violation', client: '' });
  }

  violated(member: Member, client: string): void {
    this.raise(member, { kind: 'violation', client });
  }

  delivered(member: Member, route: Route, client: string, completion: Completion, level: number | undefined): void {
    this.noteBuild(member, client, completion);
    const levels = route.contract?.levels.length ?? 0;
    if (level === undefined || levels < 2) return;
    const stream = this.streamOf(route, client);
    if (stream.levels.length >= STREAM_CAP) return;
    stream.models.push(member.model.name);
    stream.levels.push(level);
    if (stream.preview && observe(stream.preview, member.model.name, level, levels)) this.deps.onUrgent();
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
      if (busy.length > 0) await this.foldStreams(busy, await this.deps.registry.current());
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
        for (const [member, seen] of signs) await addToPlan(tx, member, seen);
      });
    } catch (error) {
      for (const [member, { causes, marks }] of signs) {
        for (const cause of causes) this.raise(member, cause);
        for (const [mark, client] of marks) this.keepMark(member, client, mark);
      }
      throw error;
    }
  }

  private async foldStreams(streams: Stream[], view: View): Promise<void> {
    const counts = streams.map(({ levels }) => levels.length);
    // Raised before the commit, which may reset the test and then lose its acknowledgement.
    const foldOne = async (tx: Transaction, stream: Stream, index: number): Promise<DriftState> => {
      const { state, fallen } = await fold(tx, stream, counts[index] as number, view);
      for (const model of fallen)
        this.raise(this.deps.registry.roster.get(model) as Member, { kind: 'drift', client: stream.client });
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

  private noteBuild(member: Member, client: string, completion: Completion): void {
    const { model, fingerprint } = completion;
    const last = this.lastBuilds.get(member);
    if (last?.model === model && last.fingerprint === fingerprint) return;
    this.lastBuilds.set(member, { model, fingerprint });
    for (const mark of marksOf(completion)) this.noteMark(member, client, mark);
  }

  private noteMark(member: Member, client: string, mark: string): void {
    const familiar = this.familiar.get(member) ?? new LRUCache<string, true>({ max: MARKS_CAP });
    if (familiar.has(mark)) return;
    this.familiar.set(member, familiar.set(mark, true));
    this.keepMark(member, client, mark);
  }

  private keepMark(member: Member, client: string, mark: string): void {
    const { marks } = this.signsOf(member);
    if (marks.size < MARKS_CAP) marks.set(mark, client);
  }

  private raise(member: Member, cause: Cause): void {
    const { causes } = this.signsOf(member);
    if (!causes.some((other) => sameCause(other, cause))) causes.push(cause);
  }

  private signsOf(member: Member): Signs {
    const signs = this.signs.get(member) ?? { causes: [], marks: new Map() };
    this.signs.set(member, signs);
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
  view: View,
): Promise<{ state: DriftState; fallen: Set<string> }> {
  const { route, client } = stream;
  const id = `${route.name} ${client} ${route.contract?.hash}`;
  const stored = (await tx.get(drifts, id)) ?? { state: freshDrift(), eras: {} };
  const eras = Object.fromEntries(
    [...route.models, ...route.fallback].map((model) => {
      const { member, seats, standing } = view.of(model);
      return [
        model.name,
        `${member.seats.find((seat) => seat.route === route)?.key} ${seats.get(route.name)?.promotion} ${standing.halted}`,
      ];
    }),
  );
  for (const [model, era] of Object.entries(stored.eras)) if (eras[model] !== era) forget(stored.state, model);
  const fallen = feed(stored.state, stream, count);
  tx.put(drifts, id, { state: stored.state, eras });
  return { state: stored.state, fallen };
}

async function addToPlan(tx: Transaction, member: Member, { causes, marks }: Signs): Promise<void> {
  const plan = await tx.get(plans, member.planKey);
  if (!plan || member.seats.length === 0) return;
  const fingerprints = withMarks(plan.fingerprints, marks.keys());
  const surprised = [...marks].filter(
    ([mark]) => plan.fingerprints.length > 0 && withMarks(plan.fingerprints, [mark]) !== plan.fingerprints,
  );
  const raised = [...plan.raised];
  for (const cause of [...causes, ...surprised.map(([, client]): Cause => ({ kind: 'fingerprint', client }))]) {
    if (!raised.some((other) => sameCause(other, cause))) raised.push(cause);
  }
  if (raised.length > plan.raised.length || fingerprints !== plan.fingerprints)
    tx.put(plans, member.planKey, { ...plan, raised, fingerprints });
}
