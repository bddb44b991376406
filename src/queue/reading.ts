import { type Static, Type } from '@sinclair/typebox';
import { OrNull } from '../json/shapes.ts';
import type { Store } from '../store/store.ts';
import { Attempt, Item } from './item.ts';
import { searchRefs } from './refs.ts';
import { attemptLists, type Filter, indexOf, items, repeats, requests, resolutions, usage } from './tables.ts';

export const ItemPage = Type.Object({
  items: Type.Array(Item),
  next: OrNull(Type.String({ description: 'Pass as `cursor` for the next page' })),
  total: Type.Integer(),
});
export type ItemPage = Static<typeof ItemPage>;

export const WholeItem = Type.Object({
  ...Item.properties,
  request: Type.Unknown({ description: 'The request, as the client sent it. Null once the item is trimmed' }),
  attempts: Type.Array(Attempt),
  answer: Type.Unknown({ description: 'Null until it is resolved' }),
  answeredBy: OrNull(Type.String({ description: "A model's name, or `manual`" })),
});
export type WholeItem = Static<typeof WholeItem>;

async function readItems(store: Store, ids: readonly string[]): Promise<Item[]> {
  const [stored, counts] = await Promise.all([items.getMany(store, ids), repeats.getMany(store, ids)]);
  return stored.flatMap((item, index) => {
    if (!item) return [];
    const {
      sameKey: _key,
      otherKeys: _keys,
      bytes: _bytes,
      attemptCount: _count,
      wentThrough: _through,
      ...shown
    } = item;
    return [{ ...shown, count: 1 + (counts[index] ?? 0) }];
  });
}

/** Open items come oldest first, as they should be worked; closed ones newest first. */
export async function listItems(
  store: Store,
  filter: Filter,
  limit: number,
  cursor: string | undefined,
): Promise<ItemPage> {
  if (filter.ref !== undefined) {
    const { ids, ...found } = await searchRefs(store, filter, filter.ref, limit, cursor);
    return { items: await readItems(store, ids), ...found };
  }
  const index = indexOf(filter);
  const from = filter.status === 'open' ? { after: cursor } : { before: cursor, reverse: true };
  const [{ rows, next }, total] = await Promise.all([index.page(store, { ...from, limit }), store.count(index.name)]);
  const ids = rows.map(({ id }) => id);
  return { items: await readItems(store, ids), next, total };
}

export async function heldRequest(store: Store, id: string): Promise<Buffer | undefined> {
  const stored = await requests.get(store, id);
  return stored === undefined ? undefined : Buffer.from(stored, 'base64');
}

export async function readWholeItem(store: Store, id: string): Promise<WholeItem | undefined> {
  const [[item], request, attempts = [], resolution] = await Promise.all([
    readItems(store, [id]),
    heldRequest(store, id),
    attemptLists.get(store, id),
    resolutions.get(store, id),
  ]);
  if (!item) return undefined;
  const answeredBy = resolution ? (resolution.source?.model ?? 'manual') : null;
  return {
    ...item,
    request: request ? JSON.parse(request.toString()) : null,
    attempts,
    answer: resolution?.answer ?? null,
    answeredBy,
  };
}

export async function queueUsage(store: Store): Promise<{ open: number; bytes: number }> {
  const [open = 0, bytes = 0] = await usage.getMany(store, ['items', 'bytes']);
  return { open, bytes };
}
