import { type Static, Type } from '@sinclair/typebox';
import type { SeveritySpec } from '../contract/spec.ts';
import { addedFixtures } from '../fixtures/added.ts';
import { OneOf, OrNull } from '../json/shapes.ts';
import { contractFor, passesNow, type QueueDeps } from '../queue/actions.ts';
import { releasable } from '../queue/answer.ts';
import { Item } from '../queue/item.ts';
import { ItemPage, readWholeItem, WholeItem } from '../queue/reading.ts';

const Withdrawal = OneOf(['model_halted', 'contract_changed']);
export type Withdrawal = Static<typeof Withdrawal>;

/** `withdrawn` says why a resolved item's answer is no longer given to the client. */
const ListedItem = Type.Object({ ...Item.properties, withdrawn: Type.Optional(Withdrawal) });
export type ListedItem = Static<typeof ListedItem>;

export const ItemList = Type.Object({ ...ItemPage.properties, items: Type.Array(ListedItem) });
export type ItemList = Static<typeof ItemList>;

export const ItemDetail = Type.Object({
  ...WholeItem.properties,
  ...ListedItem.properties,
  contract: OrNull(
    Type.Object({
      name: Type.String(),
      format: OneOf(['json', 'yaml', 'text']),
      levels: Type.Array(Type.String()),
      severity: Type.Optional(Type.Unsafe<SeveritySpec>(Type.Unknown({ description: 'As in the configuration' }))),
      schema: Type.Unknown(),
    }),
  ),
});
export type ItemDetail = Static<typeof ItemDetail>;

/** An item as it stands now: its fixture may have been removed, and its model halted, since it was stored. */
export async function listed<T extends Item>(deps: QueueDeps, item: T): Promise<T & ListedItem> {
  if (item.status !== 'resolved') return item;
  const [added, resolution] = await Promise.all([
    item.fixture === undefined ? undefined : addedFixtures.get(deps.store, item.fixture),
    releasable(deps, item.id),
  ]);
  return { ...item, fixture: added?.id, withdrawn: resolution ? undefined : 'model_halted' };
}

/** Also judges the answer again, which a list does not, since that needs the request. */
export async function itemDetail(deps: QueueDeps, id: string): Promise<ItemDetail | undefined> {
  const stored = await readWholeItem(deps.store, id);
  if (!stored) return undefined;
  const item = await listed(deps, stored);
  if (item.status === 'resolved' && !item.withdrawn && !(await passesNow(deps, id)))
    item.withdrawn = 'contract_changed';
  const contract = await contractFor(deps, item);
  if (!contract) return { ...item, contract: null };
  const { name, format, levels, severity, schema } = contract;
  return { ...item, contract: { name, format, levels: [...levels], severity, schema } };
}
