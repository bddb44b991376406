import { setTimeout as sleep } from 'node:timers/promises';
import { patchedBuild } from '../support/build.ts';
import { auditQueue, countRuns, haltByHand, promoteAll, startWatching, waitUntil } from './admin.ts';
import { type Load, startClients } from './clients.ts';
import { type Deployment, deploy } from './deployment.ts';
import type { History } from './history.ts';
import { MODELS } from './models.ts';
import type { Replica } from './replica.ts';
import type { Scene } from './scenes.ts';
import { failOverAfter, inSync } from './sentinel.ts';

export interface Plan {
  build: string;
  seed: number;
  load: Load;
  /** Each is played once a round, in an order drawn from the seed. */
  scenes: Record<string, Scene>;
  /** Asked between scenes, once the first round is over. */
  enough(history: History): boolean;
  onScene?(name: string, stage: Deployment): unknown;
}

function shuffled<T>(list: T[], random: () => number): T[] {
  const keyed = list.map((item) => ({ item, key: random() }));
  return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
}

async function play(stage: Deployment, scene: Scene): Promise<void> {
  const { history, replicas, random } = stage;
  await promoteAll(stage);
  await inSync(stage.redis);
  const order = shuffled([0, 1, 2], random) as [number, number, number];
  await scene(stage, { order, model: shuffled(MODELS, random)[0]!, halt: haltByHand });
  // The halt stands until every replica is back and traffic has flowed again, which is when a lost one would show.
  for (const replica of replicas) {
    await waitUntil('the replica is up', async () => (await replica.ask('/state')).status === 200);
  }
  const from = history.answers.length;
  const flowing = () => history.answers.slice(from).filter(({ kind }) => kind === 'delivered').length >= 50;
  await Promise.all([waitUntil('traffic flows', flowing), sleep(500)]);
}

/** Where things stood when a scene could not go on. */
async function stuck({ history, replicas }: Deployment, name: string): Promise<string> {
  for (const replica of replicas) replica.signal('SIGCONT');
  const stateOf = (replica: Replica) =>
    replica.ask('/state').then(({ body }) => [body.status, ...body.reasons].join(' '), String);
  const states = await Promise.all(replicas.map(stateOf));
  return [
    `The scene "${name}" stuck, after "${history.scenes.at(-1) ?? 'the start'}". The replicas say:`,
    ...states,
  ].join('\n');
}

/** Plays scenes against a deployment under load, and gives what everyone saw. */
export async function runFaults(plan: Plan): Promise<History> {
  const stage = await deploy(plan.build, plan.seed);
  const { history, replicas } = stage;
  const stops: (() => Promise<void>)[] = [];
  const stopLoad = () => Promise.all(stops.map((stop) => stop()));
  try {
    await failOverAfter(stage.redis);
    await Promise.all(replicas.map((_, index) => stage.start(index)));
    stops.push(startClients(stage, plan.load), startWatching(stage));
    for (let round = 0; round === 0 || !plan.enough(history); round++) {
      for (const [name, scene] of shuffled(Object.entries(plan.scenes), stage.random)) {
        if (round > 0 && plan.enough(history)) break;
        await plan.onScene?.(name, stage);
        await play(stage, scene).catch(async (cause) => Promise.reject(new Error(await stuck(stage, name), { cause })));
        history.scenes.push(name);
        if (round === 0) await countRuns(stage, 'b');
      }
    }
    await stopLoad();
    await auditQueue(stage);
    await countRuns(stage, 'b');
    if (replicas.some(({ crashes }) => crashes > 0)) history.bugs.push('A replica crashed.');
    return history;
  } finally {
    void stopLoad();
    await stage.remove();
  }
}

/** A copy of a build, beside it, whose release check always says yes. The caller removes it. */
export function withoutReleaseCheck(build: string): string {
  return patchedBuild(build, /\bmayRelease\(upstream\d*\) \{/, '$& return true;');
}
