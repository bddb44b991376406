import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import type { Transaction } from '../store/transaction.ts';
import { ledgerSizes } from './ledger.ts';
import { isProvenOn } from './proof.ts';
import { type FixtureResult, seats } from './records.ts';
import type { Member, Roster, Seat } from './roster.ts';

/** By `Seat.key`: the hashes of the questions that a gateway's configuration has had there. */
const servedQuestions = new Table<string[]>('served-questions');

/** Whether a gateway asks this question too. Only a miss of such a question may strike or halt. */
export type IsServed = (member: Member, result: Pick<FixtureResult, 'route' | 'fixture'>) => boolean;

const questionsOf = ({ questions }: Seat): string[] => [...questions.configured.values(), questions.added];

/** Records that a gateway runs this configuration. */
export async function recordServed(tx: Transaction, roster: Roster): Promise<void> {
  const all = [...roster.values()].flatMap((member) => member.seats);
  const stored = await tx.getMany(
    servedQuestions,
    all.map(({ key }) => key),
  );
  all.forEach((seat, index) => {
    const known = stored[index] ?? [];
    const fresh = questionsOf(seat).filter((question) => !known.includes(question));
    if (fresh.length > 0) tx.put(servedQuestions, seat.key, [...known, ...fresh]);
  });
}

/** Undefined if no gateway has used this store, so that there is no other configuration to protect. */
export async function loadServed(store: Store, roster: Roster): Promise<IsServed | undefined> {
  const recorded = (await store.count(servedQuestions.name)) > 0;
  if (!recorded && (await store.count(ledgerSizes.name)) === 0) return undefined;
  const served = new Map<Seat, string[] | undefined>();
  for (const seat of [...roster.values()].flatMap((member) => member.seats)) {
    if (recorded) served.set(seat, await servedQuestions.get(store, seat.key));
    // Replies were delivered by a release that kept no such record. It can have served only where there is proof.
    else if (isProvenOn(seat, await seats.get(store, seat.key))) served.set(seat, questionsOf(seat));
  }
  return (member, { route, fixture }) => {
    const seat = member.seats.find((own) => own.route.name === route) as Seat;
    return served.get(seat)?.includes(seat.questions.configured.get(fixture) ?? seat.questions.added) ?? false;
  };
}
