import type { BulkEvent, Event } from './events.ts';

const MAX_ITEMS = 50;
const MAX_ROUTES = 20;

/** Many holds, or many resolutions, in one message of bounded size. */
export interface Batch {
  type: BulkEvent['type'];
  count: number;
  /** Counts for the first routes seen. */
  routes: { route: string; count: number }[];
  /** The first of the events. */
  items: BulkEvent[];
}

/** What a sink is told. The id stays the same on every attempt. */
export interface Alert {
  id: string;
  at: number;
  event: Exclude<Event, BulkEvent> | Batch | { type: 'test' };
}

export function addToBatch(batch: Batch, event: BulkEvent): void {
  batch.count++;
  if (batch.items.length < MAX_ITEMS) batch.items.push(event);
  const usageStats = batch.routes.find(({ route }) => route === event.route);
  if (usageStats) usageStats.count++;
  else if (batch.routes.length < MAX_ROUTES) batch.routes.push({ route: event.route, count: 1 });
}
