import { raiseCondition } from '../alerts/events.ts';
import type { Route } from '../config/types.ts';
import { timeOf } from '../json/shapes.ts';
import { exclusionFor } from '../models/eligibility.ts';
import type { HaltMemory } from '../models/halt-memory.ts';
import { obeys } from '../models/halt-scope.ts';
import { haltsOn } from '../models/halts.ts';
import type { Registry } from '../models/registry.ts';
import type { Snapshot } from '../models/snapshot.ts';
import { isSuspended, placeSuspension, type Suspension, suspensionKeys } from '../models/suspension.ts';
import type { Upstream } from '../models/upstreams.ts';
import { newId } from '../store/id.ts';
import type { Store } from '../store/store.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { type Finding, usualShares } from './drift.ts';
import { type StoredEvidence, wouldSuspendOn } from './evidence-store.ts';
import { describeSignal, type WatchedRoute } from './watched-route.ts';

export interface SuspendDeps {
  store: Store;
  registry: Registry;
  memory: Pick<HaltMemory, 'remember'>;
  now(): number;
}

/** Overwhelming evidence against one model on one route. */
export interface Case {
  watched: WatchedRoute;
  upstream: Upstream;
  finding: Finding;
  stored: StoredEvidence;
}

const DRIFT_QUIET_MS = 24 * 3_600_000;

const percent = (share: number): string => `${Math.round(share * 100)}%`;

/** In counts and the contract's own words, so that anyone may read it. */
function reasonFor({ watched: { route, contract }, finding: { test, own, peers, usual } }: Case): string {
  const fall = `On ${route.name}, ${own.hits} of its last ${own.replies} replies ${describeSignal(contract, test.signal)}, where ${percent(usual)} is usual.`;
  if (peers.replies === 0) return fall;
  return `${fall} For the other models it was ${percent(peers.hits / peers.replies)} meanwhile.`;
}

/** The other models that could serve the route. Another name for the same endpoint would be suspended with it. */
function othersOn(route: Route, snapshot: Snapshot, { endpoint }: Upstream): Upstream[] {
  return snapshot
    .poolsOf(route)
    .all.filter((candidate) => candidate.upstream.endpoint !== endpoint && !exclusionFor(candidate, false))
    .map(({ upstream }) => upstream);
}

async function isServing(tx: Transaction, route: Route, upstream: Upstream): Promise<boolean> {
  const [halts, suspended] = await Promise.all([haltsOn(tx, upstream), isSuspended(tx, route, upstream)]);
  return !suspended && !halts.some((halt) => obeys(route, halt, upstream));
}

function draft(against: Case, now: number): Suspension {
  const { watched, upstream, finding, stored } = against;
  const { name: model } = upstream.model;
  const route = watched.route.name;
  return {
    id: newId(now),
    model,
    endpoint: upstream.endpoint,
    at: timeOf(now),
    cause: 'drift',
    reason: reasonFor(against),
    evidence: [],
    route,
    otherRoutes: [...upstream.routeNames].filter((name) => name !== route),
    since: timeOf(Math.min(finding.since, now)),
    failed: {
      evidenceId: watched.id,
      test: watched.tests.indexOf(finding.test),
      usualShares: usualShares(stored.evidence, model),
    },
  };
}

/** Suspends the model, unless it is the route's last. The transaction reads the others, so two replicas cannot take out both. */
async function suspend({ registry, memory }: SuspendDeps, against: Case, others: Upstream[]): Promise<void> {
  const { watched, upstream, stored } = against;
  const { route } = watched;
  const placed = await registry.edit(async ({ tx, now, loadBindings }) => {
    const record = (await loadBindings(upstream))[upstream.bindings.findIndex((binding) => binding.route === route)];
    const promotedSince = record?.promotion !== new Map(stored.generations).get(upstream.model.name)?.promotion;
    if (promotedSince || (await isSuspended(tx, route, upstream))) return undefined;
    if (!(await Promise.all(others.map((other) => isServing(tx, route, other)))).includes(true)) return undefined;
    const suspension = draft(against, now);
    placeSuspension(tx, upstream, suspension, now);
    return suspension;
  });
  if (placed) memory.remember(suspensionKeys(route.name, upstream), placed, true);
}

/** Suspends a failing model. One that has no peer to be compared with, or none to take over, gets an alert instead. */
export async function actOn(deps: SuspendDeps, against: Case, snapshot: Snapshot): Promise<void> {
  const { store, now } = deps;
  const { watched, upstream, finding } = against;
  const { route } = watched;
  const model = upstream.model.name;
  const others = othersOn(route, snapshot, upstream);
  const suspends = finding.stage === 'failing' && others.length > 0;
  const reason = reasonFor(against);
  if (route.mode === 'observe') {
    if (!suspends) return;
    return transact(store, async (tx) => {
      const table = wouldSuspendOn(route);
      if (!(await tx.get(table, model))) tx.put(table, model, { model, at: timeOf(now()), reason });
    });
  }
  if (suspends) return suspend(deps, against, others);
  const event = { type: 'drift', model, route: route.name, reason } as const;
  return raiseCondition(store, `drift ${route.name} ${model}`, event, now(), DRIFT_QUIET_MS);
}
