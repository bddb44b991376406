import { isDeepStrictEqual } from 'node:util';
import { ContractError } from './error.ts';
import { matchesOf, parsePointer } from './pointer.ts';
import { locate, mayHold } from './schema-path.ts';
import type { Answer, Contract, Fixture, Grade, Verdict, Violation } from './types.ts';
import { bounded, placeOf, quote, violation } from './violations.ts';

/** A pointer with `*` is met by any one of its matches. */
function misses({ expect = {} }: Fixture, { value }: Answer): Violation[] {
  return Object.entries(expect).flatMap(([pointer, expected]) => {
    const steps = parsePointer(pointer);
    const found = steps ? matchesOf(value, steps).map((match) => match.value) : [];
    if (found.some((each) => each === expected || isDeepStrictEqual(each, expected))) return [];
    const got = quote(found.length > 1 ? found : found[0]);
    return violation('expect', pointer, `${placeOf(pointer)} is ${got}, and should be ${quote(expected)}.`);
  });
}

/** Why a reply that passes can be no fixture's answer. */
export const NO_PAYLOAD = {
  step: violation('no_payload', '', "The reply is one of an agent's steps, and no answer."),
  unchecked: violation('no_payload', '', 'The request asks for nothing that the contract judges.'),
};

/** The lowest choice is held against the floor and the highest against the ceiling, since a client may use any. */
export function grade(contract: Contract, fixture: Fixture, verdict: Verdict): Grade {
  if (verdict.kind !== 'pass') return { kind: 'contract_failure', violations: verdict.violations };
  if (verdict.judged !== 'payload') {
    return { kind: 'contract_failure', violations: [NO_PAYLOAD[verdict.judged]] };
  }
  const { levels } = contract;
  const { answers, fenced } = verdict;
  const ranks = answers.flatMap((answer) => answer.level ?? []);
  const lowest = Math.min(...ranks);
  const severity = levels[lowest];
  const floor = fixture.floor === undefined ? 0 : levels.indexOf(fixture.floor);
  if (severity !== undefined && lowest < floor) return { kind: 'below_floor', severity, fenced };
  const violations = answers.flatMap((answer) => misses(fixture, answer));
  // A stored fixture can outlive the scale that it was made for; a floor that cannot be checked is not a pass.
  if (floor < 0) violations.push(violation('unknown_floor', '', `The contract has no level ${quote(fixture.floor)}.`));
  if (violations.length > 0) return { kind: 'contract_failure', violations: bounded(violations) };
  const ceiling = fixture.ceiling === undefined ? -1 : levels.indexOf(fixture.ceiling);
  return { kind: 'pass', severity, aboveCeiling: ceiling >= 0 && Math.max(...ranks) > ceiling, fenced };
}

function checkExpect(contract: Contract, pointer: string, expected: unknown): string | undefined {
  try {
    const place = locate(contract.schema as Record<string, unknown>, pointer, []);
    if ((typeof expected === 'object' && expected !== null) || mayHold(place, expected)) return undefined;
    return `expect: the schema never allows ${quote(expected)} at "${pointer}"`;
  } catch (error) {
    if (error instanceof ContractError) return `expect: ${error.message}`;
    throw error;
  }
}

/** The problem with a fixture that no reply under this contract could be graded against. */
export function checkFixture(contract: Contract, fixture: Fixture): string | undefined {
  const { levels } = contract;
  const { floor, ceiling, request } = fixture;
  if (request === undefined && fixture.diff === undefined && fixture.input === undefined) {
    return 'it has nothing to ask: give it a diff, an input or a request';
  }
  for (const [key, level] of Object.entries({ floor, ceiling })) {
    if (level === undefined || levels.includes(level)) continue;
    return levels.length === 0
      ? `it has a ${key}, but the contract has no severity`
      : `its ${key} ${quote(level)} is not one of the contract's levels: ${levels.join(', ')}`;
  }
  if (floor !== undefined && ceiling !== undefined && levels.indexOf(ceiling) < levels.indexOf(floor)) {
    return `its ceiling ${ceiling} is below its floor ${floor}`;
  }
  return Object.entries(fixture.expect ?? {})
    .map(([pointer, expected]) => checkExpect(contract, pointer, expected))
    .find((problem) => problem !== undefined);
}
