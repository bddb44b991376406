import { setMaxListeners } from 'node:events';
import type { Model, Route } from '../config/types.ts';
import type { Contract } from '../contract/types.ts';
import { proposeFixture } from '../fixtures/proposals.ts';
import { askAnother, isReady } from '../gateway/ask.ts';
import type { Gateway, RequestContext } from '../gateway/types.ts';
import type { Upstream } from '../models/upstreams.ts';
import { isPortable } from '../protocol/conversation.ts';
import { declaredBy } from '../protocol/declared.ts';
import { Backlog } from './backlog.ts';
import { countCodes, countSpend, noShadowCounts, type ShadowCounts, shadowKey } from './counts.ts';
import { agreeOnSevere, compare, type Opinion, opinionOf, violationExample } from './opinion.ts';
import type { Reports } from './reports.ts';

/** After a 429 that names no wait. */
const REST_MS = 1000;

/** `callModel` should be a caller of its own, so that a shadow's large replies use none of the memory kept for live ones. */
type Deps = Pick<Gateway, 'config' | 'store' | 'registry' | 'callModel' | 'events' | 'now' | 'random'> & {
  reports: Reports;
  onError(error: unknown): void;
};

interface Shadow {
  model: Model;
  key: string;
  backlog: Backlog;
  restUntil: number;
}

/** Asks each route's shadows a sample of its requests, after their clients have been answered. */
export class Shadows {
  private readonly shadows = new Map<Model, Shadow>();
  private readonly stopping = new AbortController();

  constructor(private readonly deps: Deps) {
    setMaxListeners(0, this.stopping.signal);
    for (const model of [...deps.config.routes.values()].flatMap(({ shadow }) => shadow?.models ?? []))
      this.shadows.set(model, { model, key: shadowKey(model), backlog: new Backlog(), restUntil: 0 });
  }

  /** `live` is what the route's own model made of the request. */
  offer(context: RequestContext, live: Opinion): void {
    const { route, request } = context;
    if (!route.shadow || this.deps.random() >= route.shadow.sample) return;
    for (const model of route.shadow.models.filter((each) => each !== live.upstream.model)) {
      const shadow = this.shadows.get(model) as Shadow;
      const asking = shadow.backlog.add(request.bytes.length, () => this.ask(shadow, context, live));
      if (asking) asking.catch(this.deps.onError);
      else this.countsOf(route, shadow).skipped++;
    }
  }

  /** Gives up the calls under way and the backlog. */
  stop(): void {
    this.stopping.abort();
  }

  private countsOf(route: Route, { key }: Shadow): ShadowCounts {
    const { shadows } = this.deps.reports.counts.of(route);
    shadows[key] ??= noShadowCounts();
    return shadows[key];
  }

  /** The shadow as it may be asked now, if it can take this request. A halted model gets no client's request at all. */
  private async admit({ model, restUntil }: Shadow, { route, request }: RequestContext): Promise<Upstream | undefined> {
    const { registry, now } = this.deps;
    if (this.stopping.signal.aborted || now() < restUntil || !isPortable(request)) return undefined;
    if (model.provider.apis?.includes(request.protocol.name) === false) return undefined;
    if (model.maxPromptChars !== undefined && request.longerThan(model.maxPromptChars)) return undefined;
    const snapshot = await registry.snapshot();
    const { upstream } = snapshot.of(model);
    if (snapshot.blockOn(route, upstream)) return undefined;
    return { ...upstream, rateLimiter: upstream.shadowRateLimiter };
  }

  private async ask(shadow: Shadow, context: RequestContext, live: Opinion): Promise<void> {
    const { deps } = this;
    const { route, request } = context;
    const binding = route.contract?.bind(declaredBy(request));
    // A request that declares nothing under `contract: request` has nothing to compare, so it is no part of the sample.
    if (binding?.kind !== 'enforced') return;
    const upstream = await this.admit(shadow, context);
    if (!upstream || !isReady(upstream, deps.now())) {
      this.countsOf(route, shadow).skipped++;
      return;
    }
    const { contract } = binding;
    const options = { purpose: 'shadow', signal: this.stopping.signal, timeoutMs: deps.config.timeouts.total } as const;
    const { outcome, verdict } = await askAnother(deps, context, contract, upstream, options);
    const counts = this.countsOf(route, shadow);
    counts[outcome.kind === 'cancelled' ? 'skipped' : 'asked']++;
    if (outcome.kind === 'fault') {
      counts.faults++;
      if (outcome.fault.code === 'rate_limited')
        shadow.restUntil = deps.now() + (outcome.fault.retryAfterMs ?? REST_MS);
    } else if (outcome.kind !== 'cancelled' && verdict) {
      countSpend(counts.spend, shadow.model, outcome);
      const own = opinionOf(contract, upstream, verdict, outcome);
      this.record(counts, shadow, context, own, live);
      if (agreeOnSevere(contract, own, live)) await this.agreed(counts, context, contract, [live, own]);
    }
  }

  private record(counts: ShadowCounts, { key }: Shadow, context: RequestContext, own: Opinion, live: Opinion): void {
    const { examples } = this.deps.reports;
    const contract = context.route.contract as Contract;
    if (live.violations) counts.liveViolations++;
    if (live.violations && !own.violations) counts.onlyLiveBroke++;
    if (own.violations) {
      counts.violations++;
      if (!live.violations) counts.onlyShadowBroke++;
      countCodes(counts.codes, own.violations);
      examples.add(context, violationExample(contract, own), key);
    }
    const kind = compare(own, live);
    if (!kind) return;
    counts[kind]++;
    if (own.level || live.level) counts.findings++;
    const shown = ({ upstream, level = -1, reply }: Opinion) => ({
      model: upstream.model.name,
      severity: contract.levels[level],
      reply,
    });
    if (kind !== 'same') examples.add(context, { kind, ...shown(own), delivered: shown(live) }, key);
  }

  private async agreed(
    counts: ShadowCounts,
    context: RequestContext,
    { levels }: Contract,
    pair: Opinion[],
  ): Promise<void> {
    const { route, request } = context;
    counts.agreedSevere++;
    if (!route.shadow?.proposeFixtures) return;
    const models = pair.map(({ upstream }) => upstream.model.name);
    const proposal = { route: route.name, request, floor: levels.at(-1) as string, models, path: pair[0]?.path };
    await proposeFixture(this.deps.store, proposal, this.deps.now());
  }
}
