import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import type { Transaction } from '../store/transaction.ts';
import { ledgerSizes } from '../usage/ledger.ts';
import { isProvenOn } from './proof.ts';
import { bindingStates, type FixtureResult } from './records.ts';
import type { RouteBinding, Upstream, Upstreams } from './upstreams.ts';

/** By `RouteBinding.key`: the hashes of the questions that a gateway's configuration has had there. */
const servedQuestions = new Table<string[]>('served-questions');

/** Whether a gateway asks this question too. Only a miss of such a question may strike or halt. */
export type IsServed = (upstream: Upstream, result: Pick<FixtureResult, 'route' | 'fixture'>) => boolean;

/** A gateway that only observes has asked nothing that may halt. Its mark still shows that the store is in use. */
const questionsOf = ({ questions, observed }: RouteBinding): string[] =>
  observed ? ['observed'] : [...questions.configured.values(), questions.added];

/** Records that a gateway runs this configuration. */
export async function recordServed(tx: Transaction, upstreams: Upstreams): Promise<void> {
  const all = [...upstreams.values()].flatMap((upstream) => upstream.bindings);
  const stored = await tx.getMany(
    servedQuestions,
    all.map(({ key }) => key),
  );
  all.forEach((binding, index) => {
    const known = stored[index] ?? [];
    const fresh = questionsOf(binding).filter((question) => !known.includes(question));
    if (fresh.length > 0) tx.put(servedQuestions, binding.key, [...known, ...fresh]);
  });
}

/** Undefined if no gateway has used this store, so that there is no other configuration to protect. */
export async function loadServed(store: Store, upstreams: Upstreams): Promise<IsServed | undefined> {
  const recorded = (await store.count(servedQuestions.name)) > 0;
  if (!recorded && (await store.count(ledgerSizes.name)) === 0) return undefined;
  const served = new Map<RouteBinding, string[] | undefined>();
  for (const binding of [...upstreams.values()].flatMap((upstream) => upstream.bindings)) {
    if (recorded) served.set(binding, await servedQuestions.get(store, binding.key));
    // Replies were delivered by a release that kept no such record. It can have served only where there is proof.
    else if (isProvenOn(binding, await bindingStates.get(store, binding.key)))
      served.set(binding, questionsOf(binding));
  }
  return (upstream, { route, fixture }) => {
    const binding = upstream.bindings.find((own) => own.route.name === route);
    if (!binding || !(binding.questions.configured.has(fixture) || fixture.startsWith('added-'))) return false;
    return served.get(binding)?.includes(binding.questions.configured.get(fixture) ?? binding.questions.added) ?? false;
  };
}
