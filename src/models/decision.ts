/** A model's standing on one route. */
export interface Standing {
  proven: boolean;
  halted: boolean;
  weight: number;
  strikes: number;
}

export const RUN_VERDICTS = ['below_floor', 'contract_failure', 'clean', 'inconclusive'] as const;
export type RunVerdict = (typeof RUN_VERDICTS)[number];

export interface RunCounts {
  directionFailures: number;
  contractFailures: number;
  /** Fixtures left unanswered. */
  errors: number;
  passed: number;
}

export const NEWCOMER: Standing = { proven: false, halted: false, weight: 1, strikes: 0 };
export const PROMOTED: Standing = { proven: true, halted: false, weight: 1, strikes: 0 };

const MAX_WEIGHT = 3;
const STRIKES_TO_HALT = 2;

/** The worst thing that a run saw. An outage is never clean, and neither is a run that asked nothing. */
export function verdictOf({ directionFailures, contractFailures, errors, passed }: RunCounts): RunVerdict {
  if (directionFailures > 0) return 'below_floor';
  if (contractFailures > 0) return 'contract_failure';
  return errors === 0 && passed > 0 ? 'clean' : 'inconclusive';
}

/** The decision table. */
export function decide(standing: Standing, verdict: RunVerdict): Standing {
  const { halted, weight, strikes } = standing;
  if (verdict === 'inconclusive') return standing;
  // A halt can be lifted under another configuration, and this one must then stand or fall by its own last run.
  if (halted) return { ...standing, proven: verdict === 'clean' };
  switch (verdict) {
    case 'below_floor':
      return halt({ ...standing, proven: false });
    case 'contract_failure': {
      const struck = { ...standing, strikes: strikes + 1, weight: Math.max(weight - 1, 1) };
      return struck.strikes >= STRIKES_TO_HALT ? halt({ ...struck, proven: false }) : struck;
    }
    case 'clean':
      return { proven: true, halted, strikes: 0, weight: Math.min(weight + 1, MAX_WEIGHT) };
  }
}

export function halt(standing: Standing): Standing {
  return { ...standing, halted: true, weight: 0 };
}
