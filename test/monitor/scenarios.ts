import { CLAUDE_HAIKU_4_5, GROK_3_AGENTIC, HEALTHY } from './real-ratings.ts';
import { type Failure, mixed, type RouteShape, rated, type Traffic, thinned, VIOLATION } from './simulation.ts';

const USUAL = [60, 25, 15];
const LABELS = [25, 25, 25, 25];
const three = (mix: number[]) => [mix, mix, mix];
const real = rated(HEALTHY);
const usual = mixed(three(USUAL));
const unequal = mixed([[80, 12, 8], USUAL, [35, 35, 30]]);
const labels = mixed(three(LABELS));
/** Each model breaks the contract now and then, at its own rate. */
const flaky: Traffic = (random) =>
  usual(random).map((said, model) => (random() < [0.1, 0.02, 0.005, 0][model]! ? VIOLATION : said));

export const FAILURES = {
  'Real ratings: turns all-low': { traffic: real },
  'Real ratings: swapped for `grok-3-agentic`': { traffic: rated(GROK_3_AGENTIC) },
  'Real ratings: swapped for `claude-haiku-4-5`': { traffic: rated(CLAUDE_HAIKU_4_5) },
  '60/25/15: turns all-low': { traffic: usual },
  '… after only 50 healthy replies': { traffic: usual, warmUp: 50 },
  '… after 10,000 harmless requests': { traffic: usual, lull: 10_000 },
  '… with one peer': { traffic: usual, weights: [1, 1] },
  '… with only a fallback': { traffic: usual, weights: [1, 0] },
  '60/25/15: calls every high medium': { traffic: mixed(three(USUAL), (said) => Math.min(said, 1)) },
  '80/12/8, beside stricter peers: turns all-low': { traffic: unequal },
  'Breaks the contract': { traffic: mixed(three(USUAL), () => VIOLATION) },
  'Breaks it in a quarter of its replies': {
    traffic: mixed(three(USUAL), (said, random) => (random() < 0.25 ? VIOLATION : said)),
  },
  'Gives one of four labels to everything': { traffic: labels, labels: 4 },
} satisfies Record<string, Failure>;

type Spells = [Traffic, requests: number][];
const steady = (traffic: Traffic): Spells => [[traffic, 20_000]];
const week = (traffic: Traffic): Spells => [
  [traffic, 5000],
  [thinned(traffic, 0), 10_000],
  [traffic, 5000],
];
const bursts = (traffic: Traffic): Spells =>
  Array.from(
    { length: 200 },
    (): Spells => [
      [traffic, 60],
      [thinned(traffic, 0), 40],
    ],
  ).flat();

/** Each is 20,000 requests. */
export const HEALTHY_TRAFFIC = {
  'Real ratings': { spells: steady(real) },
  'Real ratings, with a week of harmless diffs': { spells: week(real) },
  'Real ratings, then half as many findings': {
    spells: [
      [real, 5000],
      [thinned(real, 0.5), 15_000],
    ],
  },
  'Real ratings, with 40 harmless diffs after every 60': { spells: bursts(real) },
  '80/12/8, 60/25/15 and 35/35/30': { spells: steady(unequal) },
  '… with a week of harmless diffs': { spells: week(unequal) },
  '… at weights 1:3:3, with that week': { spells: week(unequal), weights: [1, 3, 3] },
  '60/25/15, two models, with that week': { spells: week(usual), weights: [1, 1] },
  '60/25/15, one model and a fallback, with that week': { spells: week(usual), weights: [1, 0] },
  '10%, 2% and 0.5% of replies break the contract': { spells: steady(flaky) },
  'Four labels, with a week of only one': { spells: week(labels), labels: 4 },
} satisfies Record<string, RouteShape & { spells: Spells }>;
