/** The rule is sized for a healthy model that misses this share of its asks. */
const HEALTHY_MISS_RATE = 0.01;
/** For each of the two ways to halt, the most runs of such a model that may end so. */
const CHANCE_BUDGET = 1 / 2000;
const PASSES_TO_FORGIVE = 3;
/** More repeats than a healthy model ever makes. */
const OUT_OF_REACH = 10;

/** What halts under `canary.onMiss: recheck`. */
export interface RecheckRule {
  /** This many fixtures missed in one run. */
  several: number;
  /** This many more misses of one fixture, before its third pass. */
  repeats: number;
}

export interface RecheckCounts {
  /** How many fixtures the run has missed, this one included. */
  fixturesMissed: number;
  /** Of the further asks of this one. */
  misses: number;
  passes: number;
}

export function decideRecheck(rule: RecheckRule, counts: RecheckCounts): 'halt' | 'forgive' | 'ask_again' {
  if (counts.fixturesMissed >= rule.several || counts.misses >= rule.repeats) return 'halt';
  return counts.passes >= PASSES_TO_FORGIVE ? 'forgive' : 'ask_again';
}

/** The chance that asking a missed fixture again forgives it: a negative binomial sum. */
function forgiveChance({ repeats }: RecheckRule, rate: number): number {
  let term = (1 - rate) ** PASSES_TO_FORGIVE;
  let sum = 0;
  for (let misses = 0; misses < repeats; misses++) {
    sum += term;
    term *= (rate * (misses + PASSES_TO_FORGIVE)) / (misses + 1);
  }
  return sum;
}

/** The chance that a run halts under `rule`, given each fixture's miss rate, if asks are independent. */
export function haltChance(rule: RecheckRule, rates: readonly number[]): number {
  // By the number of misses that were forgiven: the chance of having got this far.
  let alive = Array.from({ length: Math.min(rule.several, rates.length + 1) }, (_, index): number => (index ? 0 : 1));
  for (const rate of rates) {
    const forgiven = rate * forgiveChance(rule, rate);
    const before = alive;
    alive = before.map((chance, index) => chance * (1 - rate) + (before[index - 1] ?? 0) * forgiven);
  }
  return Math.max(0, 1 - alive.reduce((sum, chance) => sum + chance, 0));
}

/** The strictest rule that a healthy model survives. More fixtures bring more flukes, so it eases as they grow. */
export function recheckRule(fixtures: number): RecheckRule {
  const rates = Array.from({ length: fixtures }, () => HEALTHY_MISS_RATE);
  const tooStrict = (rule: RecheckRule): boolean => haltChance(rule, rates) > CHANCE_BUDGET;
  let several = 2;
  while (tooStrict({ several, repeats: OUT_OF_REACH })) several++;
  let repeats = 2;
  while (tooStrict({ repeats, several: fixtures + 1 })) repeats++;
  return { several, repeats };
}
