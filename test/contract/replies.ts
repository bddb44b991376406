import type { Choice, Contract, JudgeContext } from '../../src/contract/types.ts';

export const seeded = { seed: 20270102, numRuns: 300 };

export const GOOD = { severity: 'high', path: 'src/db/users.js', reason: 'User input is joined into the SQL text.' };

/** A choice whose content is this text, or this value as JSON. */
export function said(reply: unknown, rest: Partial<Choice> = {}): Choice {
  const content = typeof reply === 'string' || reply === null ? reply : JSON.stringify(reply);
  return { content, toolCalls: [], refusal: null, finish: 'stop', ...rest };
}

export function judged(contract: Contract, choices: Choice[], request = '', context: Partial<JudgeContext> = {}): any {
  return contract.judge(choices, { requestText: () => request, ...context });
}

export const codesOf = (verdict): string[] => verdict.violations?.map((each) => each.code) ?? [];

/** The name of the level that a reply passes at, `pass` if there are no levels, or else its violations' codes. */
export function outcome(contract: Contract, reply: unknown, request = '', context: Partial<JudgeContext> = {}) {
  const verdict = judged(contract, [said(reply)], request, context);
  return verdict.kind === 'pass' ? (contract.levels[verdict.answers[0].level] ?? 'pass') : codesOf(verdict).join(' ');
}

export const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest });
export const list = (items) => ({ type: 'array', items });
