import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Store } from '../store/store.ts';
import { refMatcher } from '../usage/ref.ts';
import type { StoredItem } from './item.ts';
import { type Filter, indexOf } from './tables.ts';

/** Besides its first, an item keeps this many of its latest refs. */
const LATER_REFS = 10;
const ROWS_PER_TURN = 1000;

/** The item, also under the ref of a repeat: the same diff may come again in another commit or pull request. */
export function withRef(item: StoredItem, ref: string | undefined): StoredItem {
  const { laterRefs = [] } = item;
  if (ref === undefined || ref === item.ref || laterRefs.includes(ref)) return item;
  return item.ref === undefined ? { ...item, ref } : { ...item, laterRefs: [...laterRefs, ref].slice(-LATER_REFS) };
}

/** One page of the items that have a matching ref, in the order of `listItems`. It reads the filter's whole index. */
export async function searchRefs(
  store: Store,
  filter: Filter,
  sought: string,
  limit: number,
  cursor: string | undefined,
): Promise<{ ids: string[]; next: string | null; total: number }> {
  const matches = refMatcher(sought);
  const reverse = filter.status !== 'open';
  const found: string[] = [];
  let rows = 0;
  for await (const { id, value } of indexOf(filter).walk(store, { reverse, limit: ROWS_PER_TURN })) {
    if (value !== 0 && value.some(matches)) found.push(id);
    if (++rows % ROWS_PER_TURN === 0) await nextTurn();
  }
  const rest = cursor === undefined ? found : found.filter((id) => (reverse ? id < cursor : id > cursor));
  const ids = rest.slice(0, limit);
  return { ids, next: rest.length > limit ? (ids.at(-1) ?? null) : null, total: found.length };
}
