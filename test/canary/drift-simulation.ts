// Drives the real drift detector with seeded traffic. `npx tsx test/canary/drift-simulation.ts` prints docs/drift.md's tables.
import { pathToFileURL } from 'node:url';
import { freshDrift, observe } from '../../src/monitor/drift.ts';

/** The share of replies at each level, lowest first. */
export type Mix = number[];
type Change = (mix: Mix) => Mix;

export const MIXES = { usual: [0.6, 0.25, 0.15], calm: [0.8, 0.12, 0.08], harsh: [0.35, 0.35, 0.3] };

const moveTop =
  (share: number, to: number): Change =>
  (mix) => {
    const moved = mix.at(-1)! * share;
    return mix.with(-1, mix.at(-1)! - moved).with(to, mix.at(to)! + moved);
  };
const scale =
  (left: number): Change =>
  (mix) =>
    mix.map((share, level) => (level === 0 ? 1 - (1 - share) * left : share * left));

export const CHANGES = {
  allLow: scale(0),
  highToMedium: moveTop(1, -2),
  halfOfHighsToLow: moveTop(0.5, 0),
  halved: scale(0.5),
};

export interface Setting {
  /** Each model's healthy mix. The first model is the one that drifts. */
  mixes: Mix[];
  weights?: number[];
  /** Healthy replies for each model, on average, before anything changes. */
  warmUp?: number;
  trials: number;
}

export const three = (mix: Mix) => [mix, mix, mix];

/** Marsaglia's xorshift, from a scrambled seed. */
function seeded(seed: number) {
  let x = Math.imul(seed + 1, 0x9e3779b1);
  return () => {
    x ^= x << 13;
    x ^= x >>> 17;
    x ^= x << 5;
    return (Math.imul(x, 0x2545f491) >>> 0) / 2 ** 32;
  };
}

function pick(shares: number[], point: number) {
  let index = 0;
  for (let sum = shares[0]!; sum <= point && index < shares.length - 1; ) sum += shares[++index]!;
  return index;
}

const NAMES = ['a', 'b', 'c', 'd', 'e', 'f'];

/** A route after its warm-up. Each call of the result is one request, routed at random. */
function route({ mixes, weights = mixes.map(() => 1), warmUp = 500 }: Setting, seed: number) {
  const random = seeded(seed);
  const state = freshDrift();
  const total = weights.reduce((sum, weight) => sum + weight);
  const request = (now: Mix[]) => {
    const model = pick(weights, random() * total);
    const mix = now[model]!;
    return { model, triggered: observe(state, NAMES[model]!, pick(mix, random()), mix.length) };
  };
  for (let sent = 0; sent < warmUp * mixes.length; sent++) request(mixes);
  return request;
}

const GIVE_UP = 5000;

/** How many replies the first model gives, once changed, up to and including the one that triggers its run. */
export function delays(setting: Setting, change: Change) {
  const changed = setting.mixes.with(0, change(setting.mixes[0]!));
  const counts = Array.from({ length: setting.trials }, (_, seed) => {
    const request = route(setting, seed);
    let replies = 0;
    while (replies < GIVE_UP) {
      const { model, triggered } = request(changed);
      if (model !== 0) continue;
      replies++;
      if (triggered) break;
    }
    return replies;
  }).sort((a, b) => a - b);
  const at = (share: number) => counts[Math.ceil(share * counts.length) - 1]!;
  return { median: at(0.5), p90: at(0.9), p99: at(0.99) };
}

/** Replies for each trigger, over `replies` from each model, when every model changes alike or none does. */
export function repliesPerTrigger(setting: Setting, replies: number, change: Change = (mix) => mix) {
  const changed = setting.mixes.map(change);
  const requests = replies * changed.length;
  let triggers = 0;
  for (let seed = 0; seed < setting.trials; seed++) {
    const request = route(setting, seed);
    for (let sent = 0; sent < requests; sent++) if (request(changed).triggered) triggers++;
  }
  return Math.round((requests * setting.trials) / triggers);
}

function report() {
  const trials = 1000;
  const row = (...cells: unknown[]) => console.log(`| ${cells.join(' | ')} |`);
  const spread = (setting: Setting, change: Change) => Object.values(delays(setting, change)).join(' / ');
  const { usual, calm, harsh } = MIXES;
  const settings: Record<string, Omit<Setting, 'trials'>> = {
    '60/25/15, three models': { mixes: three(usual) },
    '80/12/8, three models': { mixes: three(calm) },
    '35/35/30, three models': { mixes: three(harsh) },
    '60/25/15, weights 1:2:3': { mixes: three(usual), weights: [1, 2, 3] },
    '60/25/15, two models': { mixes: [usual, usual] },
    '60/25/15, one model': { mixes: [usual] },
    '80/12/8 beside two at 60/25/15': { mixes: [calm, usual, usual] },
    'Two levels, 70/30': { mixes: three([0.7, 0.3]) },
    'Five levels, 40/25/15/10/10': { mixes: three([0.4, 0.25, 0.15, 0.1, 0.1]) },
  };
  row('Healthy mix', 'All low', 'Top level falls by one', 'Half of the top level turns low');
  for (const [name, setting] of Object.entries(settings)) {
    const changes = [CHANGES.allLow, CHANGES.highToMedium, CHANGES.halfOfHighsToLow];
    row(name, ...changes.map((change) => spread({ ...setting, trials }, change)));
  }
  row('Healthy mix', 'Steady', 'First 300 replies', 'All models halve', 'All models turn low');
  for (const [name, setting] of Object.entries(settings)) {
    row(
      name,
      repliesPerTrigger({ ...setting, trials: 50 }, 20_000),
      repliesPerTrigger({ ...setting, trials, warmUp: 0 }, 300),
      repliesPerTrigger({ ...setting, trials }, 1000, CHANGES.halved),
      repliesPerTrigger({ ...setting, trials }, 1000, CHANGES.allLow),
    );
  }
  row('Healthy replies for each model', 'All low');
  for (const warmUp of [20, 30, 50, 100, 200]) {
    row(warmUp, spread({ mixes: three(usual), warmUp, trials }, CHANGES.allLow));
  }
}

if (import.meta.url === pathToFileURL(process.argv[1]!).href) report();
