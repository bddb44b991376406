/** Of `replies`, how many reached some level. Old replies fade, so these are not whole numbers. */
interface Counts {
  replies: number;
  reached: number;
}

/** A model's replies since one CUSUM last stood at zero, and what the other models said meanwhile. */
interface CusumWindow extends Counts {
  /** The other models' running totals when it began. */
  othersReached: number;
  othersExpected: number;
}

/** What is known of how often a model, or a whole route, reaches one level. */
interface Rate {
  baseline: Counts;
  /** Running totals: replies that reached the level, and how many the baselines predicted. */
  reached: number;
  expected: number;
}

interface ModelRate extends Rate {
  collapse: CusumWindow;
  halving: CusumWindow;
}

/** Plain JSON. Each `rates` has one entry for each level above the lowest. */
export interface DriftState {
  rates: Rate[];
  models: { name: string; rates: ModelRate[] }[];
}

/** A fall that one CUSUM looks for: the share of the rate that is left, and a scale for the gap between false alarms. */
interface Fall {
  left: number;
  patience: number;
}

const COLLAPSE: Fall = { left: 0.02, patience: 8000 };
const HALVING: Fall = { left: 0.5, patience: 1000 };
/** In nats. The least evidence that triggers, however rare the level. */
const MIN_EVIDENCE = 4;
/** A model's first replies are only learnt from. */
const WARM_UP = 20;
/** Below this many replies, a baseline leans on the route's. */
const YOUNG = 100;
/** A baseline stands for at most this many replies. */
const MEMORY = 1000;
/** A fall that all the models share for this many of one model's replies becomes the baseline. */
const LASTING = 400;
/** Above this share of their usual rate, the others' fall may be chance, and rebasing would discard the evidence. */
const LOW_TIDE = 0.75;
/** Imagined replies at the usual rate, so that a handful of replies from the others excuses little. */
const TIDE_PRIOR = 3;
/** Keeps the evidence from one reply finite when a model has always reached the level. */
const MAX_RATE = 0.95;

const freshRate = (): Rate => ({ baseline: { replies: 0, reached: 0 }, reached: 0, expected: 0 });
const freshStretch = (): CusumWindow => ({ replies: 0, reached: 0, othersReached: 0, othersExpected: 0 });
const freshModelRate = (): ModelRate => ({ ...freshRate(), collapse: freshStretch(), halving: freshStretch() });

export function freshDrift(): DriftState {
  return { rates: [], models: [] };
}

/** Drops a model's past, so that it warms up again. */
export function forget(state: DriftState, model: string): void {
  state.models = state.models.filter(({ name }) => name !== model);
}

function learn(baseline: Counts, { replies, reached }: Counts): void {
  const kept = Math.min(1, MEMORY / (baseline.replies + replies || 1));
  baseline.replies = (baseline.replies + replies) * kept;
  baseline.reached = (baseline.reached + reached) * kept;
}

function empty(stretch: CusumWindow): void {
  stretch.replies = 0;
  stretch.reached = 0;
}

/** Replies enter the baselines only here, once the more sensitive CUSUM has cleared them or raised its alarm. */
function settle(own: ModelRate, route: Rate): void {
  learn(own.baseline, own.halving);
  learn(route.baseline, own.halving);
  empty(own.halving);
}

/** A young baseline moves towards the route's by at most its standard error, which leaves a lenient model lenient. */
function usualRate({ replies, reached }: Counts, route: Counts): number {
  const own = reached / replies;
  if (replies >= YOUNG) return Math.min(own, MAX_RATE);
  const error = Math.sqrt(reached * (1 - own) + 1) / replies;
  return Math.min(Math.max(route.reached / route.replies, own - error), own + error, MAX_RATE);
}

/** The CUSUM's value: the log-likelihood ratio of the fall against `rate`, over the stretch. */
function evidence({ replies, reached }: Counts, { left }: Fall, rate: number): number {
  return reached * Math.log(left) + (replies - reached) * Math.log((1 - left * rate) / (1 - rate));
}

/** The share of their usual rate that the other models kept during the stretch; 1 when there are none. */
function peerRatio(stretch: CusumWindow, own: Rate, route: Rate): number {
  const reached = route.reached - own.reached - stretch.othersReached;
  const expected = route.expected - own.expected - stretch.othersExpected;
  return Math.min(1, (reached + TIDE_PRIOR) / (expected + TIDE_PRIOR));
}

function extend(stretch: CusumWindow, reached: number, own: Rate, route: Rate): void {
  if (stretch.replies === 0) {
    stretch.othersReached = route.reached - own.reached;
    stretch.othersExpected = route.expected - own.expected;
  }
  stretch.replies++;
  stretch.reached += reached;
}

/** `shared` is a fall against the model's own past that the other models' fall explains. */
type CusumStatus = 'clear' | 'open' | 'shared' | 'drift';

function weigh(stretch: CusumWindow, fall: Fall, rate: number, own: Rate, route: Rate, tests: number): CusumStatus {
  const alone = evidence(stretch, fall, rate);
  if (alone <= 0) return 'clear';
  if (alone < MIN_EVIDENCE) return 'open';
  // A commoner level, or one more level, gives chance more tries.
  const needed = Math.max(MIN_EVIDENCE, Math.log(fall.patience * rate * tests));
  if (alone < needed) return 'open';
  return evidence(stretch, fall, rate * peerRatio(stretch, own, route)) < needed ? 'shared' : 'drift';
}

/** A lasting fall in all the models is the new normal. All move at once, or the last to learn it would stand out. */
function rebase(state: DriftState, index: number, tide: number): void {
  (state.rates[index] as Rate).baseline.reached *= tide;
  for (const { rates } of state.models) {
    const own = rates[index] as ModelRate;
    own.baseline.reached *= tide;
    empty(own.collapse);
    empty(own.halving);
  }
}

/** Takes one reply into the two CUSUMs of one level. `reached` is 1 or 0. */
function drifted(state: DriftState, index: number, own: ModelRate, reached: number): boolean {
  const route = state.rates[index] as Rate;
  extend(own.halving, reached, own, route);
  if (own.baseline.replies < WARM_UP) {
    settle(own, route);
    return false;
  }
  extend(own.collapse, reached, own, route);
  const rate = usualRate(own.baseline, route.baseline);
  own.reached += reached;
  own.expected += rate;
  route.reached += reached;
  route.expected += rate;

  const collapse = weigh(own.collapse, COLLAPSE, rate, own, route, state.rates.length);
  const halving = weigh(own.halving, HALVING, rate, own, route, state.rates.length);
  if (collapse === 'drift' || halving === 'drift') return true;
  if (collapse === 'clear') empty(own.collapse);
  if (halving === 'clear') settle(own, route);
  if (halving === 'shared' && own.halving.replies >= LASTING) {
    const tide = peerRatio(own.halving, own, route);
    if (tide < LOW_TIDE) rebase(state, index, tide);
  }
  return false;
}

function ratesOf(state: DriftState, name: string, levels: number): ModelRate[] {
  const length = Math.max(0, levels - 1);
  if (state.rates.length !== length) {
    state.rates = Array.from({ length }, freshRate);
    state.models = [];
  }
  for (const model of state.models) if (model.name === name) return model.rates;
  const rates = Array.from({ length }, freshModelRate);
  state.models.push({ name, rates });
  return rates;
}

/**
 * Takes in one delivered reply, whose `level` counts from 0, the lowest of `levels`. True means that the model's
 * severities have fallen and its run should be brought forward; its tests then start over. So does the whole state
 * when `levels` changes.
 */
export function observe(state: DriftState, model: string, level: number, levels: number): boolean {
  const rates = ratesOf(state, model, levels);
  let triggered = false;
  for (let index = 0; index < rates.length; index++) {
    if (drifted(state, index, rates[index] as ModelRate, level > index ? 1 : 0)) triggered = true;
  }
  if (!triggered) return false;
  for (const [index, own] of rates.entries()) {
    settle(own, state.rates[index] as Rate);
    empty(own.collapse);
  }
  return true;
}
