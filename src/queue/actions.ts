import type { Config, Route } from '../config/types.ts';
import { NO_PAYLOAD } from '../contract/grade.ts';
import type { Contract, Pass, Violation } from '../contract/types.ts';
import { type AddedFixture, addedFixtures, addFixture, expectationOf } from '../fixtures/added.ts';
import type { Registry } from '../models/registry.ts';
import { declaredBy, judgeContext } from '../protocol/declared.ts';
import { protocolNamed } from '../protocol/index.ts';
import type { ModelRequest } from '../protocol/types.ts';
import type { Store } from '../store/store.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { releasable } from './answer.ts';
import { closeItem } from './closing.ts';
import type { StoredItem } from './item.ts';
import { heldRequest } from './reading.ts';
import { items, resolutions, writeItem } from './tables.ts';

/** What came of a person's act on a queue item. */
export type ActionResult =
  | { kind: 'done' }
  | { kind: 'still_held'; message: string }
  | { kind: 'not_found' }
  | { kind: 'wrong_status'; item: StoredItem }
  | { kind: 'route_gone'; route: string }
  | { kind: 'bad_answer'; violations: Violation[] }
  | { kind: 'withdrawn' }
  | { kind: 'trimmed' }
  | { kind: 'has_fixture'; fixture: string }
  | { kind: 'fixtures_full' };

export interface QueueDeps {
  config: Config;
  store: Store;
  registry: Registry;
  now(): number;
}

interface LoadedItem {
  item: StoredItem;
  route: Route;
  contract: Contract;
  request: ModelRequest;
}

export async function withItem(
  deps: QueueDeps,
  id: string,
  status: StoredItem['status'],
  work: (tx: Transaction, item: StoredItem) => ActionResult | Promise<ActionResult>,
): Promise<ActionResult> {
  return transact(deps.store, async (tx) => {
    const item = await tx.get(items, id);
    if (!item) return { kind: 'not_found' };
    return item.status === status ? work(tx, item) : { kind: 'wrong_status', item };
  });
}

export async function loadItem(
  { store, config }: QueueDeps,
  id: string,
  status: StoredItem['status'],
): Promise<LoadedItem | ActionResult> {
  const [item, bytes] = await Promise.all([items.get(store, id), heldRequest(store, id)]);
  if (!item) return { kind: 'not_found' };
  if (item.status !== status) return { kind: 'wrong_status', item };
  const route = config.routes.get(item.route);
  if (!route?.contract) return { kind: 'route_gone', route: item.route };
  if (!bytes) return { kind: 'trimmed' };
  // A request that was once admitted stays readable when a limit is lowered.
  const read = protocolNamed(item.api).parse(bytes, Number.POSITIVE_INFINITY);
  if (read.kind === 'invalid') throw new Error(`The stored request of ${id} cannot be read: ${read.code}.`);
  const binding = route.contract.bind(declaredBy(read.request));
  return { item, route, contract: 'contract' in binding ? binding.contract : route.contract, request: read.request };
}

/** The contract that an answer to an item must pass. One that comes from the request is open once that has been trimmed. */
export async function contractFor(
  deps: QueueDeps,
  item: Pick<StoredItem, 'id' | 'status' | 'route'>,
): Promise<Contract | undefined> {
  const contract = deps.config.routes.get(item.route)?.contract;
  if (contract?.bind(undefined).kind !== 'unchecked') return contract;
  const held = await loadItem(deps, item.id, item.status);
  return 'kind' in held ? contract : held.contract;
}

function fixtureFrom(
  tx: Transaction,
  { item, contract, request }: LoadedItem,
  { answers: [answer] }: Pass,
  by: string,
  now: number,
): Promise<AddedFixture | undefined> {
  const about = {
    route: item.route,
    source: 'queue' as const,
    subject: item.subject,
    by,
    ...(answer && expectationOf(contract, answer)),
  };
  return addFixture(tx, about, request, now);
}

/** Resolves an item with a person's answer, which must pass the contract like any other. */
export async function resolve(
  deps: QueueDeps,
  id: string,
  act: { by: string; answer: unknown; fixture: boolean },
): Promise<ActionResult> {
  const held = await loadItem(deps, id, 'open');
  if ('kind' in held) return held;
  const verdict = held.contract.judge([held.contract.compose(act.answer)], judgeContext(held.request));
  if (verdict.kind !== 'pass') return { kind: 'bad_answer', violations: verdict.violations };
  if (act.fixture && verdict.judged !== 'payload')
    return { kind: 'bad_answer', violations: [NO_PAYLOAD[verdict.judged]] };
  return withItem(deps, id, 'open', async (tx, item) => {
    const added = act.fixture ? await fixtureFrom(tx, held, verdict, act.by, deps.now()) : undefined;
    if (act.fixture && !added) return { kind: 'fixtures_full' };
    const resolution = { answer: verdict.answers[0]?.value ?? act.answer, choices: verdict.choices };
    await closeItem(tx, item, { action: 'resolve', by: act.by, resolution, fixture: added?.id }, deps.now());
    return { kind: 'done' };
  });
}

export function dismiss(deps: QueueDeps, id: string, by: string, note: string | undefined): Promise<ActionResult> {
  return withItem(deps, id, 'open', async (tx, item) => {
    await closeItem(tx, item, { action: 'dismiss', by, note }, deps.now());
    return { kind: 'done' };
  });
}

/** Whether a resolved item's answer passes the contract that its route has now. Without its request, it is taken to. */
export async function passesNow(deps: QueueDeps, id: string): Promise<boolean> {
  const [held, resolution] = await Promise.all([loadItem(deps, id, 'resolved'), resolutions.get(deps.store, id)]);
  if ('kind' in held) return held.kind === 'trimmed';
  if (!resolution) return false;
  return held.contract.judge(resolution.choices, judgeContext(held.request)).kind === 'pass';
}

/** Makes a fixture of an item that is resolved already. */
export async function makeFixture(deps: QueueDeps, id: string, by: string): Promise<ActionResult> {
  const held = await loadItem(deps, id, 'resolved');
  if ('kind' in held) return held;
  const resolution = await releasable(deps, id);
  if (!resolution) return { kind: 'withdrawn' };
  const verdict = held.contract.judge(resolution.choices, judgeContext(held.request));
  if (verdict.kind !== 'pass') return { kind: 'bad_answer', violations: verdict.violations };
  if (verdict.judged !== 'payload') return { kind: 'bad_answer', violations: [NO_PAYLOAD[verdict.judged]] };
  return withItem(deps, id, 'resolved', async (tx, item) => {
    if (item.fixture && (await tx.get(addedFixtures, item.fixture)))
      return { kind: 'has_fixture', fixture: item.fixture };
    const added = await fixtureFrom(tx, held, verdict, by, deps.now());
    if (!added) return { kind: 'fixtures_full' };
    writeItem(tx, item, { ...item, fixture: added.id });
    return { kind: 'done' };
  });
}
