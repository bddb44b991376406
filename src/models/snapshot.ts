import type { Model, Route } from '../config/types.ts';
import type { Store } from '../store/store.ts';
import { type CanaryState, canaryStates, NO_CANARY_STATE } from './canary-state.ts';
import { halt, NEWCOMER, type Standing } from './decision.ts';
import { type Block, blockOf, type Candidate } from './eligibility.ts';
import { haltKeys } from './halts.ts';
import { type Matrix, UNPROBED } from './ladder.ts';
import { isProvenOn, recordFor } from './proof.ts';
import { type BindingState, bindingStates, type Halt, type ProbeReport, probeReports } from './records.ts';
import type { Upstream, Upstreams } from './upstreams.ts';

export interface ModelSnapshot {
  upstream: Upstream;
  halts: Halt[];
  /** Over all its routes: the lowest weight, the most strikes, and proven only where that is so on each. */
  standing: Standing;
  /** By route name. */
  bindings: Map<string, BindingState | undefined>;
  plan: CanaryState;
  probes: ProbeReport | undefined;
  matrix: Matrix;
}

export interface RouteCandidate extends Candidate {
  upstream: Upstream;
  /** Its first run, or its first probes, will soon say whether it may serve here. */
  awaited: boolean;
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

/** Whether a model has proof on every route that asks for it. `records` are in the order of `member.seats`. */
export function isProven(upstream: Upstream, records: readonly (BindingState | undefined)[]): boolean {
  return upstream.bindings.every((binding, index) => !binding.needsProof || isProvenOn(binding, records[index]));
}

/** In the order of `member.seats`. */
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

function candidateOf(snapshot: ModelSnapshot, route: Route): RouteCandidate {
  const { upstream, plan, matrix } = snapshot;
  // A bot's prose prompts go only to the models that may take its reviews.
  const binding = upstream.bindings.find((own) => own.route === route || own.route.prose?.route === route);
  const needsProof = binding?.needsProof ?? false;
  const standing = binding?.needsProof
    ? standingOf(snapshot.bindings.get(binding.route.name), snapshot.standing.halted)
    : snapshot.standing;
  const firstResultsDue =
    needsProof && !standing.proven ? plan.runs === 0 : route.job !== undefined && !snapshot.probes;
  const awaited = firstResultsDue && !standing.halted;
  return {
    upstream,
    standing,
    suspended: false,
    rechecking: false,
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
): Promise<ModelSnapshot> {
  const [raw, plan = NO_CANARY_STATE, probes] = await Promise.all([
    bindingStates.getMany(
      store,
      upstream.bindings.map(({ key }) => key),
    ),
    canaryStates.get(store, upstream.planKey),
    probeReports.get(store, upstream.probeKey),
  ]);
  const records = upstream.bindings.map((binding, index) => recordFor(binding, raw[index]));
  const halts = haltKeys(upstream).flatMap((key) => allHalts.get(key) ?? []);
  const stored = records.filter((record) => record !== undefined);
  const overall = {
    proven: isProven(upstream, records),
    weight: stored.length > 0 ? Math.min(...stored.map(({ weight }) => weight)) : NEWCOMER.weight,
    strikes: Math.max(0, ...stored.map(({ strikes }) => strikes)),
  };
  const byRoute = new Map(upstream.bindings.map(({ route }, index) => [route.name, records[index]]));
  return {
    upstream,
    halts,
    standing: standingOf(overall, halts.length > 0),
    bindings: byRoute,
    plan,
    probes,
    matrix: matrixOf(probes),
  };
}

export async function loadSnapshot(
  store: Store,
  upstreams: Upstreams,
  halts: ReadonlyMap<string, Halt>,
): Promise<Snapshot> {
  return new Snapshot(
    await Promise.all([...upstreams.values()].map((upstream) => loadModel(store, upstream, halts))),
    halts,
  );
}
