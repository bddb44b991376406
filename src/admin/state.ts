import type { Canary } from '../canary/canary.ts';
import { loadProgress } from '../canary/progress.ts';
import type { Config, Route } from '../config/types.ts';
import { exclusionsFor } from '../gateway/failure.ts';
import { timeOf } from '../json/shapes.ts';
import type { Standing } from '../models/decision.ts';
import { objectionTo } from '../models/promotion.ts';
import type { Registry } from '../models/registry.ts';
import { type ModelSnapshot, recordsOf, type Snapshot } from '../models/snapshot.ts';
import { loadSuspensionStates } from '../models/suspension.ts';
import { twinsOf } from '../models/upstreams.ts';
import { queueUsage } from '../queue/reading.ts';
import { type Store, StoreUnavailable } from '../store/store.ts';
import type { UsageStats } from '../usage/stats.ts';
import type { RecentHolds } from './recent-holds.ts';
import type { ModelState, RouteState, State } from './state-schema.ts';

export interface StateDeps {
  config: Config;
  store: Store;
  storeWarnings: string[];
  registry: Registry;
  canary: Pick<Canary, 'schedule'>;
  usageStats: UsageStats;
  recent: RecentHolds;
  now(): number;
}

/** Every route that takes traffic, a preset's prose twin too. */
function allRoutes({ config }: StateDeps): Route[] {
  return [...config.routes.values()].flatMap((route) => (route.prose ? [route, route.prose.route] : [route]));
}

type Seen = { standing: Standing; suspended: boolean; needsProof?: boolean };

export function statusOf({ standing, suspended, needsProof = true }: Seen): ModelState['status'] {
  if (standing.halted) return 'halted';
  if (suspended) return 'suspended';
  return standing.proven || !needsProof ? 'active' : 'unproven';
}

function show(seen: Seen): Pick<ModelState, 'status' | 'weight' | 'strikes'> {
  return { status: statusOf(seen), weight: seen.standing.weight, strikes: seen.standing.strikes };
}

async function loadRunning(
  { store }: StateDeps,
  { upstream, canaryState: { current } }: ModelSnapshot,
): Promise<ModelState['running']> {
  if (!current) return null;
  return {
    trigger: current.trigger,
    startedAt: timeOf(current.startedAt),
    ...(await loadProgress(store, upstream, current)),
  };
}

export async function loadModelState(deps: StateDeps, snapshot: Snapshot, own: ModelSnapshot): Promise<ModelState> {
  const {
    upstream,
    standing,
    canaryState,
    halts: [halt],
  } = own;
  const { schedule } = deps.canary;
  const now = deps.now();
  const [running, traffic] = await Promise.all([loadRunning(deps, own), deps.usageStats.report(upstream.model.name)]);
  const suspensions = await loadSuspensionStates(deps.store, own.suspensions);
  const routes = allRoutes(deps).flatMap((route) => {
    const candidate = snapshot.poolsOf(route).all.find((each) => each.upstream === upstream);
    return candidate ? [[route.name, { ...show(candidate), suspended: candidate.suspended }] as const] : [];
  });
  const nextRun = Math.min(
    schedule.scheduledAt(canaryState) ?? now,
    canaryState.followUp?.at ?? Number.POSITIVE_INFINITY,
  );
  return {
    ...show(own),
    halted: standing.halted,
    // Anyone may read this, so what an admin typed stays in the evidence.
    halt: halt
      ? { at: halt.at, cause: halt.cause, reason: halt.cause === 'manual' ? 'An admin halted it.' : halt.reason }
      : null,
    suspensions,
    objection: objectionTo(upstream, own.halts, recordsOf(own), suspensions) ?? null,
    sameEndpoint: twinsOf(deps.registry.upstreams, upstream).map(({ model }) => model.name),
    routes: Object.fromEntries(routes),
    runs: canaryState.runs,
    lastRun: canaryState.last?.finishedAt ?? null,
    lastResult: canaryState.last ?? null,
    running,
    nextRun: Number.isFinite(nextRun) ? timeOf(nextRun) : null,
    overdue: schedule.overdueSince(canaryState, now) !== undefined,
    waivedFixtures: [...upstream.model.skipFixtures],
    probes: own.matrix,
    probeReport: own.probes ?? null,
    circuit: upstream.circuit.isOpen(now) ? 'open' : 'closed',
    traffic,
  };
}

async function routeState(
  { usageStats }: StateDeps,
  snapshot: Snapshot,
  route: Route,
  now: number,
): Promise<RouteState> {
  const ineligible = exclusionsFor(snapshot, route, now);
  const models = route.models.map(({ name }) => name);
  const fallback = route.fallback.map(({ name }) => name);
  const eligible = [...models, ...fallback].filter((name) => !Object.hasOwn(ineligible, name));
  return {
    eligible,
    ineligible,
    models,
    fallback,
    contract: route.contract?.name ?? 'none',
    mode: route.mode,
    shadow: route.shadow?.models.map(({ name }) => name) ?? [],
    levels: [...(route.contract?.levels ?? [])],
    job: route.job ?? null,
    lastDay: await usageStats.requests(route.name),
  };
}

function concernsOf(name: string, { status, halt, suspensions, running, lastResult, overdue }: ModelState): string[] {
  const concerns = overdue ? [`${name} is overdue for a canary run that reaches a verdict.`] : [];
  if (halt) concerns.push(`${name} is halted. ${halt.reason}`);
  for (const { route, reason } of suspensions) concerns.push(`${name} is suspended from ${route}. ${reason}`);
  if (status !== 'unproven') return concerns;
  let why = 'its first run has not begun';
  if (running) why = `its run has ${running.done} of ${running.total} fixtures answered`;
  else if (lastResult?.disputed) why = `${lastResult.fault}`;
  else if (lastResult?.directionFailures) why = 'its last run under this configuration missed a floor';
  else if (lastResult?.contractFailures)
    why = `${lastResult.contractFailures} of its replies broke the contract in its last run`;
  else if (lastResult)
    why = `its last run left ${lastResult.errors} fixtures unanswered (${lastResult.fault ?? 'it has none to answer'})`;
  return [...concerns, `${name} is unproven: ${why}.`];
}

/** What `/state` shows. It holds no key, prompt or reply. */
export async function loadState(deps: StateDeps): Promise<State> {
  const { config, registry, store, recent } = deps;
  const about = { kind: config.store.kind, warnings: deps.storeWarnings };
  try {
    const [snapshot, { open, bytes }] = await Promise.all([registry.snapshot(), queueUsage(store)]);
    const now = deps.now();
    const models = await Promise.all(
      [...snapshot.models].map(async ([name, own]) => [name, await loadModelState(deps, snapshot, own)] as const),
    );
    const routes = await Promise.all(
      allRoutes(deps).map(async (route) => [route.name, await routeState(deps, snapshot, route, now)] as const),
    );
    const fill = Math.max(open / config.limits.queueItems, bytes / config.limits.queueBytes);
    const reasons = [
      ...routes
        .filter(([, { eligible }]) => eligible.length === 0)
        .map(([name]) => `No model may serve the route ${name}.`),
      ...models.flatMap(([name, model]) => concernsOf(name, model)),
      ...[...snapshot.models].flatMap(([name, { canaryState }]) =>
        canaryState.mismatch ? `${name} cannot be passed as its clients ask: ${canaryState.mismatch}` : [],
      ),
      ...(open > 0 && recent.mostly(now) ? ['Most recent requests were held.'] : []),
      ...(recent.beingRefused(now) ? ['The store would not take the last hold. Its disk or memory may be full.'] : []),
      ...(fill >= 1 ? ['The manual queue is full.'] : []),
    ];
    const status = reasons.length > 0 ? 'degraded' : 'ok';
    return {
      status,
      reasons,
      store: about,
      models: Object.fromEntries(models),
      routes: Object.fromEntries(routes),
      queue: { open, fill },
    };
  } catch (error) {
    if (!(error instanceof StoreUnavailable)) throw error;
    return {
      status: 'down',
      reasons: [error.message],
      store: about,
      models: {},
      routes: {},
      queue: { open: 0, fill: 0 },
    };
  }
}
