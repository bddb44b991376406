/** What the tests need to know of a judged reply. */
export interface Traits {
  valid: boolean;
  /** An index into the contract's levels. */
  level?: number | undefined;
  /** An index into the route's label groups. */
  label?: number | undefined;
}

/** What one reply adds to the evidence. */
export interface Observation extends Traits {
  model: string;
  at: number;
  client?: string | undefined;
  /** Set on a cross-check's result: the second model's level. The reply itself has been observed already. */
  secondLevel?: number | undefined;
}

/** A property of replies that a failing model shows less often. */
export type Signal =
  /** The reply keeps the contract. */
  | { kind: 'valid' }
  /** Its severity reaches this level. */
  | { kind: 'level'; index: number }
  /** It has this label, or has any other. */
  | { kind: 'label' | 'other_label'; index: number };

/** One signal, with the falls that are looked for in it: the share of its rate that is left, mildest first. */
export interface Test {
  signal: Signal;
  falls: readonly number[];
  /** In nats, added to every threshold: each further test gives chance one more try. */
  margin: number;
}

const HALF_OR_ALL = [0.5, 0.03];

export function testsFor(levels: number, labels: number): Test[] {
  const tests: Test[] = [{ signal: { kind: 'valid' }, falls: [0.8, 0.3], margin: 1 }];
  for (let index = 1; index < levels; index++) {
    // A finding that is lost altogether is the worst fault, so the lowest boundary gets most of the allowance for chance.
    const margin = index === 1 ? 0 : 2 + Math.log(levels - 2);
    tests.push({ signal: { kind: 'level', index }, falls: HALF_OR_ALL, margin });
  }
  for (let index = 0; index < labels; index++) {
    const margin = 1 + Math.log(labels);
    tests.push({ signal: { kind: 'other_label', index }, falls: HALF_OR_ALL, margin });
    if (labels > 2) tests.push({ signal: { kind: 'label', index }, falls: [0.03], margin });
  }
  return tests;
}

/** Undefined when the reply says nothing of this signal. */
export function shows({ valid, level, label }: Traits, signal: Signal): boolean | undefined {
  switch (signal.kind) {
    case 'valid':
      return valid;
    case 'level':
      return level === undefined ? undefined : level >= signal.index;
    case 'label':
      return label === undefined ? undefined : label === signal.index;
    case 'other_label':
      return label === undefined ? undefined : label !== signal.index;
  }
}
