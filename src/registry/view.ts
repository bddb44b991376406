import type { Model, Route } from '../config/types.ts';
import { halt, NEWCOMER, type Standing } from '../standing/decision.ts';
import type { Candidate } from '../standing/eligibility.ts';
import { type Matrix, UNPROBED } from '../standing/ladder.ts';
import type { Store } from '../store/store.ts';
import { haltKeys } from './halts.ts';
import { NO_PLAN, type Plan, plans } from './plan.ts';
import { isProvenOn, recordFor } from './proof.ts';
import { type Halt, type ProbeReport, probeReports, type SeatRecord, seats } from './records.ts';
import type { Member, Roster } from './roster.ts';

export interface ModelView {
  member: Member;
  halts: Halt[];
  /** Over all its routes: the lowest weight, the most strikes, and proven only where that is so on each. */
  standing: Standing;
  /** By route name. */
  seats: Map<string, SeatRecord | undefined>;
  plan: Plan;
  probes: ProbeReport | undefined;
  matrix: Matrix;
}

export interface RouteCandidate extends Candidate {
  member: Member;
  /** Its first run, or its first probes, will soon say whether it may serve here. */
  awaited: boolean;
}

export interface Pools {
  primary: RouteCandidate[];
  fallback: RouteCandidate[];
  /** Both, the primary pool first. */
  all: RouteCandidate[];
}

export function standingOf(record: SeatRecord | undefined, halted: boolean): Standing {
  const { proven, weight, strikes } = record ?? NEWCOMER;
  const standing = { proven, weight, strikes, halted: false };
  return halted ? halt(standing) : standing;
}

/** Whether a model has proof on every route that asks for it. `records` are in the order of `member.seats`. */
export function isProven(member: Member, records: readonly (SeatRecord | undefined)[]): boolean {
  return member.seats.every((seat, index) => !seat.needsProof || isProvenOn(seat, records[index]));
}

/** In the order of `member.seats`. */
export function recordsOf({ member, seats }: ModelView): (SeatRecord | undefined)[] {
  return member.seats.map(({ route }) => seats.get(route.name));
}

export function matrixOf(report: ProbeReport | undefined): Matrix {
  if (!report) return UNPROBED;
  const { json, negative, echo } = report.results;
  return { json: json.status, negative: negative.status, echo: echo.status };
}

/** Every model's standing at one revision. */
export class View {
  readonly models: ReadonlyMap<string, ModelView>;
  private readonly halts: ReadonlyMap<string, Halt>;
  private readonly pools = new Map<Route, Pools>();

  constructor(models: ModelView[], halts: ReadonlyMap<string, Halt>) {
    this.models = new Map(models.map((model) => [model.member.model.name, model]));
    this.halts = halts;
  }

  of(model: Model): ModelView {
    return this.models.get(model.name) as ModelView;
  }

  /** For a model that may since have left the configuration. */
  isHalted({ model, endpoint }: { model: string; endpoint: string }): boolean {
    return haltKeys({ model: { name: model }, endpoint }).some((key) => this.halts.has(key));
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

function candidateOf(view: ModelView, route: Route): RouteCandidate {
  const { member, plan, matrix } = view;
  // A bot's prose prompts go only to the models that may take its reviews.
  const seat = member.seats.find((own) => own.route === route || own.route.prose?.route === route);
  const needsProof = seat?.needsProof ?? false;
  const standing = seat?.needsProof ? standingOf(view.seats.get(seat.route.name), view.standing.halted) : view.standing;
  const firstResultsDue = needsProof && !standing.proven ? plan.runs === 0 : route.job !== undefined && !view.probes;
  const awaited = firstResultsDue && !standing.halted;
  return { member, standing, needsProof, job: route.job, matrix, maxPromptChars: member.model.maxPromptChars, awaited };
}

async function loadModel(store: Store, member: Member, allHalts: ReadonlyMap<string, Halt>): Promise<ModelView> {
  const [raw, plan = NO_PLAN, probes] = await Promise.all([
    seats.getMany(
      store,
      member.seats.map(({ key }) => key),
    ),
    plans.get(store, member.planKey),
    probeReports.get(store, member.probeKey),
  ]);
  const records = member.seats.map((seat, index) => recordFor(seat, raw[index]));
  const halts = haltKeys(member).flatMap((key) => allHalts.get(key) ?? []);
  const stored = records.filter((record) => record !== undefined);
  const overall = {
    proven: isProven(member, records),
    weight: stored.length > 0 ? Math.min(...stored.map(({ weight }) => weight)) : NEWCOMER.weight,
    strikes: Math.max(0, ...stored.map(({ strikes }) => strikes)),
  };
  const byRoute = new Map(member.seats.map(({ route }, index) => [route.name, records[index]]));
  return {
    member,
    halts,
    standing: standingOf(overall, halts.length > 0),
    seats: byRoute,
    plan,
    probes,
    matrix: matrixOf(probes),
  };
}

export async function loadView(store: Store, roster: Roster, halts: ReadonlyMap<string, Halt>): Promise<View> {
  return new View(await Promise.all([...roster.values()].map((member) => loadModel(store, member, halts))), halts);
}
