import type { Contract } from '../contract/types.ts';

const knownNames = new WeakMap<Contract, Set<string>>();

/** A violation's code with `*` for each key that the contract does not name, since a model made that key up. */
export function withoutMadeUpKeys(contract: Contract, code: string): string {
  const [kind, place] = code.split(':', 2);
  if (place === undefined) return code;
  const known = knownNames.get(contract) ?? new Set(JSON.stringify(contract.schema).split('"'));
  knownNames.set(contract, known);
  const keys = place.split('/').map((key) => (known.has(key) ? key : '*'));
  return `${kind}:${keys.join('/')}`;
}
