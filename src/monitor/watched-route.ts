import type { Route } from '../config/types.ts';
import { highest } from '../contract/severity.ts';
import type { Contract, Verdict } from '../contract/types.ts';
import { digest } from '../json/digest.ts';
import { type Signal, type Test, type Traits, testsFor } from './signals.ts';

/** A route with a contract, and the tests that its contract allows. */
export interface WatchedRoute {
  route: Route;
  contract: Contract;
  tests: Test[];
  /** What its evidence is stored under. Another contract or label starts anew. */
  id: string;
}

export function watched(route: Route): WatchedRoute | undefined {
  const { contract } = route;
  if (!contract) return undefined;
  const { hash, levels, label } = contract;
  const tests = testsFor(levels.length, label?.groups.length ?? 0);
  return { route, contract, tests, id: `${route.name} ${digest([hash, label?.pointer, label?.groups])}` };
}

/** Undefined for an agent's step and for an unchecked reply, which have no payload. */
export function traitsOf({ label }: Contract, verdict: Verdict): Traits | undefined {
  if (verdict.kind !== 'pass') return { valid: false };
  const answer = highest(verdict.answers);
  return answer && { valid: true, level: answer.level, label: label?.groupOf(answer.value) };
}

/** Completes "replies that …". Its names come from the contract, never from a reply. */
export function describeSignal({ levels, label }: Contract, signal: Signal): string {
  if (signal.kind === 'valid') return 'kept the contract';
  if (signal.kind === 'level')
    return `were rated ${levels[signal.index]}${signal.index < levels.length - 1 ? ' or above' : ''}`;
  const values = label?.groups[signal.index]?.map((value) => JSON.stringify(value)) ?? [];
  const named = values.slice(0, 3).join(' or ') + (values.length > 3 ? ' or the like' : '');
  return `had ${signal.kind === 'label' ? 'the label' : 'a label other than'} ${named || `of group ${signal.index + 1}`}`;
}
