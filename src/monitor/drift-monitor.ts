import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { SettingsSampler } from '../canary/live-settings.ts';
import type { Route } from '../config/types.ts';
import type { Events } from '../gateway/events.ts';
import type { RequestContext } from '../gateway/types.ts';
import type { Snapshot } from '../models/snapshot.ts';
import type { Upstream } from '../models/upstreams.ts';
import { openingOf } from '../protocol/conversation.ts';
import { transact } from '../store/transaction.ts';
import { forget, reaches } from './drift.ts';
import { storedEvidence } from './evidence-store.ts';
import { PairLog } from './pairs.ts';
import { RouteEvidence } from './route-evidence.ts';
import type { Observation } from './signals.ts';
import { actOn, type SuspendDeps } from './suspend.ts';
import { RunTriggers } from './triggers.ts';
import { traitsOf, watched } from './watched-route.ts';

/** Evidence that is older than this is read again when a request arrives, while its model is answering. */
const FRESH_MS = 1000;
const CONVERSATIONS = { max: 10_000, quietMs: 3_600_000 };

/** Weighs live replies. It calls for cross-checks, brings canary runs forward, and suspends; it never strikes or halts. */
export class DriftMonitor {
  private readonly routes = new Map<Route, RouteEvidence>();
  /** Requests that a model has failed. They are the hard ones, so a second opinion on one is no fair sample. */
  private readonly failed = new WeakSet<RequestContext>();
  /** The models that have replied since the last flush, and against which the evidence is overwhelming. */
  private readonly due = new Map<RouteEvidence, Set<Upstream>>();
  /** The models that have just been found failing, each with the flush that decides on its suspension. */
  private readonly deciding = new Map<Upstream, Promise<unknown>>();
  /** When each conversation last counted. */
  private readonly conversations = new LRUCache<string, number>({ max: CONVERSATIONS.max });
  private readonly serially = pLimit(1);
  private readonly sampler: SettingsSampler;
  private readonly triggers: RunTriggers;
  private readonly pairs: PairLog;

  constructor(
    routes: Iterable<Route>,
    private readonly deps: SuspendDeps & { onUrgent(): Promise<void> },
  ) {
    this.sampler = new SettingsSampler(deps);
    this.triggers = new RunTriggers(deps.registry);
    this.pairs = new PairLog(deps);
    for (const each of [...routes].flatMap((route) => watched(route) ?? []))
      this.routes.set(each.route, new RouteEvidence(each));
  }

  subscribe(events: Events): void {
    this.triggers.subscribe(events);
    events.on('arrived', ({ route, request }) => {
      this.sampler.offer(route, request);
      this.refresh(route);
    });
    events.on('judged', ({ context, upstream, verdict, continues }) => {
      const evidence = this.routes.get(context.route);
      const traits = evidence && traitsOf(evidence.watched.contract, verdict);
      if (!traits || this.failed.has(context)) return;
      if (!traits.valid) this.failed.add(context);
      if (continues && this.isRepeat(context, upstream)) return;
      this.add(evidence, upstream, {
        model: upstream.model.name,
        at: this.deps.now(),
        client: context.client,
        ...traits,
      });
    });
    events.on('compared', (comparison) => {
      this.pairs.add(comparison);
      const { kind, context, own, other } = comparison;
      const evidence = this.routes.get(context.route);
      if (kind !== 'cross_check' || !evidence || !other.verdict || this.failed.has(context)) return;
      const [first, second] = [own.verdict, other.verdict].map((each) => traitsOf(evidence.watched.contract, each));
      if (!first || second?.level === undefined) return;
      const model = own.upstream.model.name;
      this.add(evidence, own.upstream, { model, at: this.deps.now(), ...first, secondLevel: second.level });
    });
  }

  /** The level below which this model's replies on this route are to be cross-checked now; 0 for none. */
  checkBelow(route: Route, { model }: Upstream): number {
    return this.routes.get(route)?.assessmentOf(model.name)?.checkBelow ?? 0;
  }

  /** While this is pending, the model may be about to be suspended. A fast batch must not outrun that write. */
  decisionOn(upstream: Upstream): Promise<unknown> | undefined {
    return this.deciding.get(upstream);
  }

  /** Shares what this process has seen, and acts on it. No step's failure keeps the later ones from being tried. */
  flush(): Promise<void> {
    return this.serially(async () => {
      const errors: unknown[] = [];
      // The settings go before the triggers, for the run that a trigger starts.
      for (const step of [
        this.sampler,
        { flush: () => this.sync() },
        { flush: () => this.act() },
        this.pairs,
        this.triggers,
      ])
        await step.flush().catch((error: unknown) => errors.push(error));
      if (errors.length > 0) throw errors[0];
    });
  }

  /** Forgets how a model used to answer, on every route, so that how it answers now becomes its baseline. */
  async relearn({ model }: Upstream): Promise<void> {
    await this.flush();
    await transact(this.deps.store, async (tx) => {
      for (const { watched } of this.routes.values()) {
        const stored = await tx.get(storedEvidence, watched.id);
        if (!stored) continue;
        forget(stored.evidence, model.name);
        tx.put(storedEvidence, watched.id, stored);
      }
    });
    for (const evidence of this.routes.values()) evidence.wanted = true;
    await this.flush();
  }

  /** A conversation stays on one model and on one subject, so its later turns count once an hour between them. */
  private isRepeat({ client, session, request }: RequestContext, { model }: Upstream): boolean {
    const key = `${model.name} ${client} ${session ?? openingOf(request)}`;
    const now = this.deps.now();
    if (Math.abs(now - (this.conversations.get(key) ?? 0)) < CONVERSATIONS.quietMs) return true;
    this.conversations.set(key, now);
    return false;
  }

  private refresh(route: Route): void {
    const evidence = this.routes.get(route);
    if (!evidence || evidence.needsSync || Math.abs(this.deps.now() - evidence.syncedAt) < FRESH_MS) return;
    evidence.wanted = true;
    void this.deps.onUrgent();
  }

  private add(evidence: RouteEvidence, upstream: Upstream, observation: Observation): void {
    const before = evidence.assessmentOf(observation.model)?.finding?.stage;
    evidence.add(observation);
    this.review(evidence, upstream, before);
  }

  /** Notes what a model's stage calls for. One that it has just risen to does not wait for the next tick. */
  private review(evidence: RouteEvidence, upstream: Upstream, before: Parameters<typeof reaches>[0]): void {
    const stage = evidence.assessmentOf(upstream.model.name)?.finding?.stage;
    if (!stage || !reaches(stage, 'suspect')) return;
    if (!reaches(before, 'suspect')) this.triggers.raise(upstream, { kind: 'drift', client: '' });
    if (reaches(stage, 'fallen')) this.due.set(evidence, (this.due.get(evidence) ?? new Set<Upstream>()).add(upstream));
    if (reaches(before, stage)) return;
    const flushed = this.deps.onUrgent();
    if (stage !== 'failing' || evidence.watched.route.mode === 'observe') return;
    const decision: Promise<void> = flushed.finally(
      () => this.deciding.get(upstream) === decision && this.deciding.delete(upstream),
    );
    this.deciding.set(upstream, decision);
  }

  private async sync(): Promise<void> {
    const stale = [...this.routes.values()].filter(({ needsSync }) => needsSync);
    if (stale.length === 0) return;
    const snapshot = await this.deps.registry.snapshot();
    await Promise.all(stale.map((evidence) => this.syncRoute(evidence, snapshot)));
  }

  /** The replicas' replies together may show what no one replica's did. */
  private async syncRoute(evidence: RouteEvidence, snapshot: Snapshot): Promise<void> {
    const { route } = evidence.watched;
    const serving = snapshot.poolsOf(route).all.filter(({ upstream }) => !snapshot.blockOn(route, upstream));
    const before = serving.map(({ upstream }) => evidence.assessmentOf(upstream.model.name)?.finding?.stage);
    await evidence.sync(this.deps.store, snapshot, this.deps.now());
    for (const [index, { upstream }] of serving.entries()) this.review(evidence, upstream, before[index]);
  }

  private async act(): Promise<void> {
    for (const [evidence, upstreams] of this.due) {
      for (const upstream of upstreams) {
        const snapshot = await this.deps.registry.snapshot();
        const { watched, stored } = evidence;
        const finding = evidence.assessmentOf(upstream.model.name)?.finding;
        if (stored && finding && reaches(finding.stage, 'fallen') && !snapshot.blockOn(watched.route, upstream))
          await actOn(this.deps, { watched, upstream, finding, stored }, snapshot);
        upstreams.delete(upstream);
      }
    }
  }
}
