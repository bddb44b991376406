import { shared } from '../shared.ts';
import type { Draft } from './draft.ts';

/** What a person has entered for one item and the gateway has not accepted. */
export interface Entry {
  subject: string;
  raw: boolean;
  draft: Draft;
  text: string;
  /** A reason for dismissing that came too late. */
  note?: string;
}

const KEY = `canarygate-answers ${location.pathname}`;

/** By item. Kept in the tab's storage, so that they outlast a reload and a fresh sign-in. */
export const entries = shared<Record<string, Entry>>(JSON.parse(sessionStorage.getItem(KEY) ?? '{}'));

/** Undefined discards the item's entry. */
export function keepEntry(id: string, entry: Entry | undefined): void {
  const { [id]: _, ...others } = entries.get();
  entries.set(entry ? { ...others, [id]: entry } : others);
  sessionStorage.setItem(KEY, JSON.stringify(entries.get()));
}

/** After signing out, nothing is left in storage. The page keeps the entries until it is closed. */
export const clearStoredEntries = (): void => sessionStorage.removeItem(KEY);

addEventListener('beforeunload', (event) => {
  if (Object.keys(entries.get()).length > 0) event.preventDefault();
});
