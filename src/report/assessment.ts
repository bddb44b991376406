import type { ShadowCounts } from './counts.ts';
import { type Estimate, pairedDifference, share } from './intervals.ts';

/** Under this many requests, a hold rate of a few percent can still look like none. */
export const ENOUGH_REQUESTS = 100;
/** "As good" means that the data rule out a candidate that is worse by more than these shares. */
export const MARGINS = { violations: 0.02, findings: 0.1, labels: 0.1 };

export const SHADOW_VERDICTS = [
  'as_good',
  'worse',
  'rates_higher',
  'differs',
  'fails_fixtures',
  'too_little_data',
] as const;
export type ShadowVerdict = (typeof SHADOW_VERDICTS)[number];

export interface Assessment {
  verdict: ShadowVerdict;
  /** Of the requests that it answered, how many more it broke the contract on than the route's models. */
  extraViolations: Estimate;
  /** Of the findings, how many more it rated lower than higher. Undefined under a contract with no severity. */
  netLower: Estimate | undefined;
  /** Undefined unless the contract has a label and no severity. */
  otherLabel: Estimate | undefined;
}

/** Whether a shadow is as good as the route's own models, from the requests that both answered. */
export function assess(
  counts: ShadowCounts,
  compares: 'severity' | 'label' | 'nothing',
  failsFixtures: boolean,
): Assessment {
  const { asked, faults, onlyShadowBroke, onlyLiveBroke, lower, same, higher, different, findings } = counts;
  const extraViolations = pairedDifference(onlyShadowBroke, onlyLiveBroke, asked - faults);
  // Most changes are harmless and every model says so, which would hide one that misses the rest.
  const netLower = compares === 'severity' ? pairedDifference(lower, higher, findings) : undefined;
  const otherLabel = compares === 'label' ? share(different, same + different) : undefined;
  const verdict = (): ShadowVerdict => {
    if (extraViolations.low > 0 || (netLower && netLower.low > 0)) return 'worse';
    if (failsFixtures) return 'fails_fixtures';
    if (otherLabel && otherLabel.low > MARGINS.labels) return 'differs';
    if (netLower && netLower.high < 0) return 'rates_higher';
    const ruledOut =
      extraViolations.high <= MARGINS.violations &&
      (netLower?.high ?? 0) <= MARGINS.findings &&
      (otherLabel?.high ?? 0) <= MARGINS.labels;
    return ruledOut ? 'as_good' : 'too_little_data';
  };
  return { verdict: verdict(), extraViolations, netLower, otherLabel };
}
