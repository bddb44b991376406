import type { Model, Route } from '../config/types.ts';
import type { Store } from '../store/store.ts';
import { type CanaryState, canaryStates, NO_CANARY_STATE } from './canary-state.ts';
import { halt, NEWCOMER, type Standing } from './decision.ts';
import { type Block, blockOf, type Candidate } from './eligibility.ts';
import { obeys } from './halt-scope.ts';
import { haltKeys } from './halts.ts';
import { type Matrix, UNPROBED } from './ladder.ts';
import { isProvenOn, recordFor } from './proof.ts';
import { pauses, type Recheck, rechecks } from './rechecks.ts';
import { type BindingState, bindingStates, type Halt, type ProbeReport, probeReports } from './records.ts';
import { covers, type Suspension, suspensionsIn } from './suspension.ts';
import type { Upstream, Upstreams } from './upstreams.ts';

export interface ModelSnapshot {
  upstream: Upstream;
  halts: Halt[];
  suspensions: Suspension[];
  /** From any route. */
  suspended: boolean;
  rechecks: Recheck[];
  /** A route that only observed it now enforces, and has not yet run it. */
  leftObserving: boolean;
  /** Over all its routes: the lowest weight, the most strikes, and proven only where that is so on each. */
  standing: Standing;
  /** By route name. */
  bindings: Map<string, BindingState | undefined>;
  canaryState: CanaryState;
  probes: ProbeReport | undefined;
  matrix: Matrix;
}

export interface RouteCandidate extends Candidate {
  upstream: Upstream;
  /** Its first run, or its first probes, will soon say whether it may serve here. */
  awaited: boolean;
  /** It is being rechecked, and no fault has put the verdict off. */
  verdictNear: boolean;
}

export interface Pools {
  primary: RouteCandidate[];
  fallback: RouteCandidate[];
  /** Both, the primary pool first. */
  all: RouteCandidate[];
}

export function standingOf(record: BindingState | undefined, halted: boolean): Standing {
  const { proven, weight, strikes } = record ?? NEWCOMER;
  const standing = { proven, weight, strikes, halted: false };
  return halted ? halt(standing) : standing;
}

/** Whether a model has proof on every route that asks for it. `records` are in the order of `upstream.bindings`. */
export function isProven(upstream: Upstream, records: readonly (BindingState | undefined)[]): boolean {
  return upstream.bindings.every((binding, index) => !binding.needsProof || isProvenOn(binding, records[index]));
}

/** In the order of `upstream.bindings`. */
export function recordsOf({ upstream, bindings }: ModelSnapshot): (BindingState | undefined)[] {
  return upstream.bindings.map(({ route }) => bindings.get(route.name));
}

export function matrixOf(report: ProbeReport | undefined): Matrix {
  if (!report) return UNPROBED;
  const { json, negative, echo } = report.results;
  return { json: json.status, negative: negative.status, echo: echo.status };
}

/** Every model's standing at one revision. */
export class Snapshot {
  readonly models: ReadonlyMap<string, ModelSnapshot>;
  private readonly pools = new Map<Route, Pools>();

  constructor(
    models: ModelSnapshot[],
    private readonly halts: ReadonlyMap<string, Halt>,
    private readonly rechecks: readonly Recheck[],
  ) {
    this.models = new Map(models.map((model) => [model.upstream.model.name, model]));
  }

  of(model: Model): ModelSnapshot {
    return this.models.get(model.name) as ModelSnapshot;
  }

  /** For a model that may since have left the configuration. */
  isHalted({ model, endpoint }: { model: string; endpoint: string }): boolean {
    return haltKeys({ model: { name: model }, endpoint }).some((key) => this.halts.has(key));
  }

  /** Likewise, whether it is being rechecked. */
  isPaused({ model, endpoint }: { model: string; endpoint: string }): boolean {
    return this.rechecks.some((recheck) => pauses(recheck, { model: { name: model }, endpoint }));
  }

  /** What keeps a model's reply from going out on a route, if anything. */
  blockOn(route: Route, upstream: Upstream): Block | undefined {
    const candidate = this.poolsOf(route).all.find((each) => each.upstream === upstream);
    return blockOf(candidate ?? candidateOf(this.of(upstream.model), route));
  }

  poolsOf(route: Route): Pools {
    let pools = this.pools.get(route);
    if (!pools) {
      const candidate = (model: Model): RouteCandidate => candidateOf(this.of(model), route);
      const primary = route.models.map(candidate);
      const fallback = route.fallback.map(candidate);
      pools = { primary, fallback, all: [...primary, ...fallback] };
      this.pools.set(route, pools);
    }
    return pools;
  }
}

/** A model's standing over the routes that enforce, whatever its halts. `records` are in the order of `upstream.bindings`. */
function overallStanding(upstream: Upstream, records: readonly (BindingState | undefined)[]): BindingState {
  const stored = upstream.bindings.flatMap(({ observed }, index) => (observed ? [] : (records[index] ?? [])));
  return {
    proven: isProven(upstream, records),
    weight: stored.length > 0 ? Math.min(...stored.map(({ weight }) => weight)) : NEWCOMER.weight,
    strikes: Math.max(0, ...stored.map(({ strikes }) => strikes)),
  };
}

function candidateOf(snapshot: ModelSnapshot, route: Route): RouteCandidate {
  const { upstream, canaryState, matrix } = snapshot;
  // A bot's prose prompts go only to the models that may take its reviews.
  const binding = upstream.bindings.find((own) => own.route === route || own.route.prose?.route === route);
  const needsProof = binding?.needsProof ?? false;
  const stops = (cause: Pick<Halt, 'missed'>): boolean => obeys(binding?.route ?? route, cause, upstream);
  const record = binding?.needsProof
    ? snapshot.bindings.get(binding.route.name)
    : overallStanding(upstream, recordsOf(snapshot));
  const standing = standingOf(record, snapshot.halts.some(stops));
  const open = snapshot.rechecks.filter(stops);
  const firstRunDue = canaryState.runs === 0 || snapshot.leftObserving;
  const firstResultsDue = needsProof && !standing.proven ? firstRunDue : route.job !== undefined && !snapshot.probes;
  const awaited = firstResultsDue && !standing.halted;
  return {
    upstream,
    standing,
    suspended: binding !== undefined && snapshot.suspensions.some((each) => covers(each, binding.route, upstream)),
    rechecking: open.length > 0,
    verdictNear: open.some(({ stalled }) => !stalled),
    needsProof,
    job: route.job,
    matrix,
    maxPromptChars: upstream.model.maxPromptChars,
    apis: upstream.model.provider.apis,
    awaited,
  };
}

async function loadModel(
  store: Store,
  upstream: Upstream,
  allHalts: ReadonlyMap<string, Halt>,
  allRechecks: readonly Recheck[],
): Promise<ModelSnapshot> {
  const [raw, canaryState = NO_CANARY_STATE, probes] = await Promise.all([
    bindingStates.getMany(
      store,
      upstream.bindings.map(({ key }) => key),
    ),
    canaryStates.get(store, upstream.canaryKey),
    probeReports.get(store, upstream.probeKey),
  ]);
  const records = upstream.bindings.map((binding, index) => recordFor(binding, raw[index]));
  const halts = haltKeys(upstream).flatMap((key) => allHalts.get(key) ?? []);
  const suspensions = suspensionsIn(allHalts, upstream);
  const byRoute = new Map(upstream.bindings.map(({ route }, index) => [route.name, records[index]]));
  return {
    upstream,
    halts,
    suspensions,
    suspended: suspensions.length > 0,
    rechecks: allRechecks.filter((recheck) => pauses(recheck, upstream)),
    leftObserving: upstream.bindings.some(({ needsProof }, index) => needsProof && records[index]?.observed),
    standing: standingOf(overallStanding(upstream, records), halts.length > 0),
    bindings: byRoute,
    canaryState,
    probes,
    matrix: matrixOf(probes),
  };
}

export async function loadSnapshot(
  store: Store,
  upstreams: Upstreams,
  halts: ReadonlyMap<string, Halt>,
): Promise<Snapshot> {
  const open = [...(await rechecks.all(store)).values()];
  const models = await Promise.all([...upstreams.values()].map((upstream) => loadModel(store, upstream, halts, open)));
  return new Snapshot(models, halts, open);
}
