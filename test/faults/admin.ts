// What the person on call does and sees, all through the replicas' HTTP interface.
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/redis.ts';
import type { Deployment } from './deployment.ts';
import { type History, lookForLeak, now } from './history.ts';
import type { Replica } from './replica.ts';

const PATIENCE_MS = 90_000;

export const waitUntil = <T>(what: string, check: () => T | Promise<T>) => until(what, check, PATIENCE_MS);

/** The provider's id, from any of a model's names. */
const idOf = (name: string) => name.split('-')[0]!;

async function read(replica: Replica, path: string, body?: object): Promise<any> {
  const response = await replica.ask(path, body);
  if (response.status !== 200) throw new Error(`${path} gave ${response.text}`);
  return response.body;
}

async function modelsOn(replica: Replica): Promise<[name: string, state: any][]> {
  return Object.entries((await read(replica, '/state')).models);
}

/** A model that is suspended from every route is held to the same promises as a halted one. */
const isOut = ({ halted, routes }: any): boolean =>
  halted || Object.values<any>(routes).every(({ suspended }) => suspended);

/** Whether each route has learnt enough of every model to see it fall. */
export async function hasBaselines(replica: Replica): Promise<boolean> {
  const pages = await Promise.all((await modelsOn(replica)).map(([name]) => read(replica, `/admin/models/${name}`)));
  const isKnown = ({ signals: [, findings] }: any) => findings.usual.own.replies >= 40;
  return pages.every(({ live }) => live.filter(isKnown).length === 2);
}

export async function showsHalted(replica: Replica, model: string): Promise<boolean> {
  return (await modelsOn(replica)).some(([name, state]) => idOf(name) === model && isOut(state));
}

export async function haltByHand({ history }: Deployment, replica: Replica, model: string): Promise<void> {
  await waitUntil(`${model} is halted by hand`, async () => {
    const [name] = (await modelsOn(replica)).find(([each]) => idOf(each) === model)!;
    return read(replica, '/admin/halt', { model: name, reason: 'A drill.' });
  });
  history.halts.push({ model, at: now(), by: 'hand' });
}

/** Has a model rate every request low until both routes have suspended it, and then mends it. */
export async function suspend({ history, models }: Deployment, replica: Replica, model: string): Promise<void> {
  models.lazy.add(model);
  await waitUntil(`both routes suspend ${model}`, () => showsHalted(replica, model));
  history.halts.push({ model, at: now(), by: 'suspension' });
  models.lazy.delete(model);
}

/** Promotes whatever is halted, and waits until every replica shows every model as active. */
export async function promoteAll({ history, replicas }: Deployment): Promise<void> {
  for (const replica of replicas) {
    await waitUntil('every model is active', async () => {
      const models = await modelsOn(replica);
      for (const [name] of models.filter(([, { status }]) => status === 'halted' || status === 'suspended')) {
        history.promotions.push({ model: idOf(name), at: now() });
        await replica.ask('/admin/promote', { model: name, reason: 'The drill is over.', force: true });
      }
      return models.every(([, { status }]) => status === 'active');
    });
  }
}

/** Reads the whole queue. */
export async function auditQueue({ history, replicas }: Deployment): Promise<void> {
  await waitUntil('the queue is read', async () => {
    const askedAt = now();
    const ids = new Set<string>();
    let cursor: string | null = '';
    while (cursor !== null) {
      const page = await read(replicas[0]!, `/admin/queue?limit=500${cursor && `&cursor=${cursor}`}`);
      for (const { id } of page.items) ids.add(id);
      cursor = page.next;
    }
    return history.audits.push({ askedAt, at: now(), ids });
  });
}

/** The count is read before the runs, so a run that ends meanwhile cannot make it look too high. */
export async function countRuns({ history, replicas }: Deployment, model: string): Promise<void> {
  await waitUntil('the runs are read', async () => {
    let page = await read(replicas[0]!, `/admin/models/${model}`);
    const count = { model, counted: page.state.runs, stored: page.runs.length };
    while (page.olderRuns) {
      page = await read(replicas[0]!, `/admin/models/${model}?before=${page.olderRuns}`);
      count.stored += page.runs.length;
    }
    return history.runCounts.push(count);
  });
}

async function look(history: History, replica: Replica, metricsToo: boolean): Promise<void> {
  const askedAt = now();
  const { text, body } = await replica.ask('/state');
  for (const [name, state] of Object.entries<any>(body.models)) {
    history.sightings.push({ model: idOf(name), halted: isOut(state), askedAt, at: now() });
  }
  lookForLeak(history, '/state', text);
  if (metricsToo) lookForLeak(history, '/metrics', (await replica.ask('/metrics')).text);
}

/** Reads every replica's /state five times a second. It gives the function that stops it. */
export function startWatching({ history, replicas }: Deployment) {
  let stopped = false;
  const all = replicas.map(async (replica) => {
    for (let turn = 0; !stopped; turn++) {
      // A replica that is down shows nothing.
      await look(history, replica, turn % 10 === 0).catch(() => {});
      await sleep(200);
    }
  });
  return async () => {
    stopped = true;
    await Promise.all(all);
  };
}
