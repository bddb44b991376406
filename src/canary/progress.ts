import type { Member } from '../registry/roster.ts';
import type { Store } from '../store/store.ts';
import { reelOf } from './cassette.ts';
import { questionsFor } from './questions.ts';

/** Counted once for each run, since that reads every added fixture's request and anyone may ask for `/state`. */
const totals = new WeakMap<Member, { runId: string; total: number }>();

/** How far a run has got, on whichever replica. One that asks again starts with the answers that it has kept. */
export async function progressOf(
  store: Store,
  member: Member,
  runId: string,
): Promise<{ done: number; total: number }> {
  let counted = totals.get(member);
  if (counted?.runId !== runId) {
    counted = { runId, total: (await questionsFor(store, member)).length };
    totals.set(member, counted);
  }
  return { done: await store.count(reelOf(member, 'fixtures').name), total: counted.total };
}
