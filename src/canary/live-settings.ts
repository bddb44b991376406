import type { Route } from '../config/types.ts';
import type { ModelRequest, Protocol } from '../protocol/types.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { transact } from '../store/transaction.ts';

export type Settings = Record<string, unknown>;

/** How many samples are stored for a route, and how many a process takes of it in a minute. */
const SAMPLES = 9;
const MINUTE_MS = 60_000;
/** A longer field is left out. */
const FIELD_BYTES = 16_384;

/** A route's latest samples as JSON texts, oldest first. */
const samples = new Table<string[]>('live-settings');
/** One API's settings mean nothing in another, so each has its own samples. */
const idOf = (route: Route, { name }: Protocol): string =>
  `${route.name} ${route.contract?.hash}${name === 'chat' ? '' : ` ${name}`}`;

function sampleOf(request: ModelRequest): string {
  const entries = [...request.protocol.settings].map((key) => [key, request.field(key, FIELD_BYTES) ?? undefined]);
  return JSON.stringify(Object.fromEntries(entries));
}

/** The commonest settings among a route's samples, and of those the latest. Empty before it has had traffic. */
export async function loadLiveSettings(
  store: Store,
  { route, protocol }: { route: Route; protocol: Protocol },
): Promise<Settings> {
  const texts = (await samples.get(store, idOf(route, protocol))) ?? [];
  const times = (text: string): number => texts.filter((other) => other === text).length;
  return JSON.parse(texts.toSorted((a, b) => times(a) - times(b)).at(-1) ?? '{}') as Settings;
}

/** Samples the settings of live requests, so that the canary can ask with them. It never decodes a request's messages. */
export class SettingsSampler {
  private readonly routes = new Map<
    Route,
    { minute: number; taken: number; unwritten: { id: string; text: string }[] }
  >();

  constructor(private readonly deps: { store: Store; now(): number }) {}

  offer(route: Route, request: ModelRequest): void {
    const minute = Math.floor(this.deps.now() / MINUTE_MS);
    let seen = this.routes.get(route);
    if (!seen) {
      seen = { minute, taken: 0, unwritten: [] };
      this.routes.set(route, seen);
    }
    if (seen.minute !== minute) Object.assign(seen, { minute, taken: 0 });
    if (seen.taken >= SAMPLES || seen.unwritten.length >= SAMPLES) return;
    seen.taken++;
    seen.unwritten.push({ id: idOf(route, request.protocol), text: sampleOf(request) });
  }

  /** Calls must not overlap. */
  async flush(): Promise<void> {
    for (const { unwritten } of this.routes.values()) {
      const fresh = [...unwritten];
      if (fresh.length === 0) continue;
      await transact(this.deps.store, async (tx) => {
        for (const id of new Set(fresh.map((sample) => sample.id))) {
          const before = (await tx.get(samples, id)) ?? [];
          const after = [...before, ...fresh.flatMap((sample) => (sample.id === id ? sample.text : []))].slice(
            -SAMPLES,
          );
          if (after.join() !== before.join()) tx.put(samples, id, after);
        }
      });
      unwritten.splice(0, fresh.length);
    }
  }
}
