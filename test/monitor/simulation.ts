// Drives the real rules with seeded traffic, as the gateway would: routing by weight, cross-checks and suspension.
import { assess, freshEvidence, observe, pardon } from '../../src/monitor/drift.ts';
import { testsFor } from '../../src/monitor/signals.ts';

export type Random = () => number;

/** Marsaglia's xorshift, from a scrambled seed. */
export function seeded(seed: number): Random {
  let state = Math.imul(seed + 1, 0x9e3779b1) | 1;
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  for (let round = 0; round < 8; round++) next();
  return next;
}

/** An index, in proportion to the shares. */
export function draw(shares: readonly number[], roll: number): number {
  let left = roll * shares.reduce((sum, share) => sum + share);
  return shares.findIndex((share) => {
    left -= share;
    return left < 0;
  });
}

/** What a model would say to one request: a level or a label, or -1 for a violation. */
export type Said = number;
export const VIOLATION = -1;

/** Draws a request: what each healthy model would say to it, and then what the first one would say once it has failed. */
export type Traffic = (random: Random) => Said[];

/** From a table of `real-ratings.ts`. Without a fourth model, the first turns all-low. */
export const rated =
  (table: readonly number[]): Traffic =>
  (random) => {
    const index = draw(table, random());
    const digits = table.length === 81 ? index : index * 3;
    return [27, 9, 3, 1].map((unit) => Math.floor(digits / unit) % 3);
  };

/** Each model has its own shares, lowest first, and they agree on which requests are the worse ones. */
export const mixed =
  (mixes: number[][], fail: (healthy: Said, random: Random) => Said = () => 0): Traffic =>
  (random) => {
    const roll = random();
    const said = mixes.map((mix) => draw(mix, roll));
    return [...said, fail(said[0]!, random)];
  };

/** Only this share of the requests is as before. The rest are harmless. */
export const thinned =
  (traffic: Traffic, share: number): Traffic =>
  (random) => {
    const said = traffic(random);
    return random() < share ? said : said.map(() => 0);
  };

export interface RouteShape {
  /** A weight of 0 is a fallback, which only cross-checks. */
  weights?: number[];
  levels?: number;
  labels?: number;
}

export class SimulatedRoute {
  replies = 0;
  crossChecks = 0;
  suspensions = 0;
  /** Times that a canary run was brought forward. */
  runs = 0;
  /** Of the first model, since it failed. */
  failed = { replies: 0, lost: 0, wrong: 0, out: false };
  private readonly weights;
  private readonly labelled;
  private readonly tests;
  private readonly evidence;
  private readonly names;
  private readonly suspect = new Set<number>();
  private readonly random;

  constructor(seed: number, { weights = [1, 1, 1], labels = 0, levels = labels ? 0 : 3 }: RouteShape = {}) {
    this.random = seeded(seed);
    this.weights = weights;
    this.names = weights.map((_, index) => `m${index}`);
    this.labelled = labels > 0;
    this.tests = testsFor(levels, labels);
    this.evidence = freshEvidence(this.tests);
  }

  serve(traffic: Traffic, requests: number): this {
    for (let count = 0; count < requests; count++) this.request(traffic, false);
    return this;
  }

  /** Serves with the first model failing, until it is out or has given `limit` replies. */
  fail(traffic: Traffic, limit = 2000) {
    while (!this.failed.out && this.failed.replies < limit) this.request(traffic, true);
    return this.failed;
  }

  private request(traffic: Traffic, failing: boolean) {
    const { evidence, tests, random, weights, failed } = this;
    const said = traffic(random);
    const index = draw(weights, random());
    const model = this.names[index]!;
    const saidBy = (asked: number) => (failing && asked === 0 ? said.at(-1)! : said[asked]!);
    const own = saidBy(index);
    const valid = own !== VIOLATION;
    const value = valid ? own : undefined;
    const observation = this.labelled ? { model, at: 0, valid, label: value } : { model, at: 0, valid, level: value };
    observe(evidence, tests, observation);
    const { finding, checkBelow } = assess(evidence, tests, model);
    let delivered = own;
    if (valid && own < checkBelow && weights.length > 1) {
      const others = weights.map((weight, other) => (other === index ? 0 : weight || 1e-9));
      const secondLevel = saidBy(draw(others, random()));
      observe(evidence, tests, { ...observation, secondLevel });
      delivered = Math.max(own, secondLevel);
      this.crossChecks++;
    }
    this.replies++;
    if (failing && index === 0) {
      failed.replies++;
      if (delivered === 0 && said[0]! > 0) failed.lost++;
      if (delivered !== said[0]) failed.wrong++;
    }
    if (!finding || finding.stage === 'low') this.suspect.delete(index);
    else if (!this.suspect.has(index)) {
      this.suspect.add(index);
      this.runs++;
    }
    if (finding?.stage !== 'failing') return;
    // A model that was suspended for nothing is promoted at once, so that the trial can go on.
    if (failing && index === 0) failed.out = true;
    else this.suspensions++;
    pardon(evidence, model);
  }
}

export const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length * share)]!;

export interface Failure extends RouteShape {
  traffic: Traffic;
  /** Healthy replies for each model, on average, before the first one fails. */
  warmUp?: number;
  /** Requests that are all harmless, between the healthy replies and the failure. */
  lull?: number;
}

/** Each figure over the trials, at one percentile. */
export function detect({ traffic, warmUp = 500, lull = 0, ...shape }: Failure, trials = 200) {
  const models = shape.weights?.filter(Boolean).length ?? 3;
  const results = Array.from({ length: trials }, (_, seed) =>
    new SimulatedRoute(seed, shape)
      .serve(traffic, warmUp * models)
      .serve(thinned(traffic, 0), lull)
      .fail(traffic),
  );
  return (figure: 'replies' | 'lost' | 'wrong', share = 0.5) =>
    percentile(
      results.map((result) => result[figure]),
      share,
    );
}

/** Healthy models, through each spell of traffic in turn. Every trial starts cold. */
export function endure(spells: [Traffic, requests: number][], trials: number, shape: RouteShape = {}) {
  const total = { replies: 0, crossChecks: 0, suspensions: 0, runs: 0 };
  for (let seed = 0; seed < trials; seed++) {
    const route = new SimulatedRoute(1000 + seed, shape);
    for (const [traffic, requests] of spells) route.serve(traffic, requests);
    for (const key of ['replies', 'crossChecks', 'suspensions', 'runs'] as const) total[key] += route[key];
  }
  return { ...total, extraCalls: total.crossChecks / total.replies };
}
