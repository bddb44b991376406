import type { Model, Route } from '../config/types.ts';
import type { Contract } from '../contract/types.ts';
import { timeOf } from '../json/shapes.ts';
import { loadObservedRuns, type ObservedRun } from '../models/observed-runs.ts';
import { type WouldSuspend, wouldSuspend } from '../monitor/evidence-store.ts';
import type { Store } from '../store/store.ts';
import { HOUR_MS } from '../usage/period.ts';
import { assess, ENOUGH_REQUESTS } from './assessment.ts';
import { withoutMadeUpKeys } from './codes.ts';
import { noShadowCounts, type Spend, shadowKey } from './counts.ts';
import { share } from './intervals.ts';
import type { Reports } from './reports.ts';
import type { CanaryFindings, Pace, Report, ShadowReport } from './schema.ts';
import { routeSummary, shadowSummary } from './sentences.ts';

const CODES_SHOWN = 50;

export interface ReportOptions {
  /** The period is this many whole hours, and the hour under way. */
  hours: number;
  /** Whether the reader may see what a model wrote. */
  mayQuote: boolean;
}

function commonest(contract: Contract, codes: Record<string, number>, mayQuote: boolean): Record<string, number> {
  const sums = new Map<string, number>();
  for (const [code, count] of Object.entries(codes)) {
    const shown = mayQuote ? code : withoutMadeUpKeys(contract, code);
    sums.set(shown, (sums.get(shown) ?? 0) + count);
  }
  return Object.fromEntries([...sums].sort(([, a], [, b]) => b - a).slice(0, CODES_SHOWN));
}

function paceOf({ calls, latencyMs, cost }: Spend): Pace {
  return { cost, latencyMs: calls > 0 ? latencyMs / calls : null, costPerCall: calls > 0 ? cost / calls : null };
}

function findingsOn(model: string, allRuns: ObservedRun[], suspensions: WouldSuspend[]): CanaryFindings {
  const runs = allRuns.filter((run) => run.model === model);
  const halts = runs.flatMap(({ at, halt }) => (halt ? { at, reason: halt.reason } : []));
  // An outage does not wipe out what the run before it found.
  const latest =
    runs.findLast(({ verdict, disputed }) => verdict !== 'inconclusive' || disputed.length > 0) ?? runs.at(-1);
  return {
    model,
    runs: runs.length,
    lastVerdict: latest?.verdict ?? null,
    halts: halts.length,
    lastHalt: halts.at(-1),
    suspension: suspensions.find((each) => each.model === model),
    disputed: latest?.disputed ?? [],
  };
}

export async function loadReport(
  { store, reports, now }: { store: Store; reports: Reports; now(): number },
  route: Route,
  contract: Contract,
  { hours, mayQuote }: ReportOptions,
): Promise<Report> {
  const since = (Math.floor(now() / HOUR_MS) - hours) * HOUR_MS;
  const [{ counts, earlier }, examples, runs, suspensions] = await Promise.all([
    reports.counts.load(route, since),
    reports.examples.load(route, since),
    loadObservedRuns(store, route.name, since),
    wouldSuspend(store, route),
  ]);
  const live = route.shadow && paceOf(counts.spend);
  const compares = contract.levels.length > 0 ? 'severity' : contract.label ? 'label' : 'nothing';

  const shadowReport = async (model: Model): Promise<[string, ShadowReport]> => {
    const key = shadowKey(model);
    const own = counts.shadows[key] ?? noShadowCounts();
    const { spend, codes, onlyShadowBroke: _, onlyLiveBroke: __, ...plain } = own;
    const canary = findingsOn(model.name, runs, []);
    const shadow = {
      ...plain,
      ...assess(own, compares, canary.lastVerdict === 'below_floor' || canary.lastVerdict === 'contract_failure'),
      ...paceOf(spend),
      codes: commonest(contract, codes, mayQuote),
      canary,
      examples: await reports.examples.load(route, since, key),
    };
    return [model.name, { ...shadow, summary: shadowSummary(model.name, shadow, live) }];
  };

  const { requests, observed, delivered, retried, refused } = counts;
  const held = Object.values(counts.held).reduce((sum, count) => sum + count, 0);
  const recent = suspensions.filter(({ at }) => Date.parse(at) >= since);
  const watched = route.mode === 'observe' ? [...route.models, ...route.fallback] : [];
  const report = {
    ...{ route: route.name, mode: route.mode, since: timeOf(since), enoughData: requests >= ENOUGH_REQUESTS },
    ...{ requests, observed, earlier, delivered, held, retried, refused },
    holdRate: share(held, requests),
    reasons: counts.held,
    codes: commonest(contract, counts.codes, mayQuote),
    // With no client keys, an item's id is enough to fetch its answer.
    examples: mayQuote ? examples : examples.map((example) => ({ ...example, queueId: undefined })),
    canary: watched.map(({ name }) => findingsOn(name, runs, recent)).filter((each) => hasNews(route, each)),
    live,
    shadow: Object.fromEntries(await Promise.all((route.shadow?.models ?? []).map(shadowReport))),
  };
  return { ...report, summary: routeSummary(report) };
}

/** On a route with no fixtures, it is no news that a model has had no run. */
function hasNews({ fixtures }: Route, { runs, suspension }: CanaryFindings): boolean {
  return fixtures.length > 0 || runs > 0 || suspension !== undefined;
}
