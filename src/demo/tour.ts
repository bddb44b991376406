import type { Evidence } from '../admin/evidence.ts';
import type { RunReport } from '../admin/run-report.ts';
import type { State } from '../admin/state-schema.ts';
import type { Changed } from '../http/admin-models.ts';
import type { ItemDetail } from '../http/admin-queue.ts';
import type { Recall } from '../models/recall.ts';
import { type Behaviour, competent, downgrading, failing, offContract, reviewing } from './behaviours.ts';
import { observeFirst } from './tour-adopt.ts';
import { HELD } from './tour-diffs.ts';
import { PLAYERS, type Player, type Stage } from './tour-stage.ts';
import { type Beat, type Scene, Visitor } from './tour-visitor.ts';

const SPLIT_REQUESTS = 600;
const DOWNGRADED_REQUESTS = 90;
const RECALLS_SHOWN = 4;

const percent = (share: number): string => `${Math.round(share * 100)}%`;
const inWords = ({ verdict, passed, status }: RunReport): string =>
  `${verdict} (${passed} fixtures passed), and it stays ${status}`;

async function splitByWeight({ stage, visitor, tell, say }: Scene): Promise<void> {
  tell({ kind: 'heading', text: '1. Models earn their traffic' });
  say(
    'The canary asks each model about diffs whose severity is known. A clean run adds weight; a broken reply costs it.',
  );
  await visitor.firstRuns();
  await visitor.runCanary('sim-large');
  let slips = 1;
  stage.direct(['sim-small'], (call) => (slips-- > 0 ? offContract(call) : competent(call)));
  await visitor.runCanary('sim-small');

  const { models } = (await visitor.call<State>('/state')).body;
  const answered = await visitor.traffic(SPLIT_REQUESTS);
  const allWeight = Object.values(models).reduce((sum, { weight }) => sum + weight, 0);
  const rows = Object.entries(models).map(([name, { runs, strikes, weight }]) => {
    const got = answered.filter((model) => model === name).length;
    const share = `${got} of ${answered.length} (${percent(got / answered.length)})`;
    return [name, `${runs}`, `${strikes}`, `${weight}`, percent(weight / allWeight), share];
  });
  tell({ kind: 'table', header: ['MODEL', 'RUNS', 'STRIKES', 'WEIGHT', 'DUE', 'REVIEWS'], rows });
}

async function holdOffContract({ stage, visitor, tell, say }: Scene): Promise<void> {
  const reviewWith = async (behaviour: Behaviour, prompt: string): ReturnType<Visitor['review']> => {
    stage.direct(PLAYERS, behaviour);
    const heard = await visitor.review(prompt);
    stage.direct(PLAYERS, competent);
    return heard;
  };
  tell({ kind: 'heading', text: '2. A reply that breaks the contract is held' });
  const { status, body } = await reviewWith(offContract, HELD.warning);
  const { body: item } = await visitor.call<ItemDetail>(`/admin/queue/${body.error?.queue_id}`);
  say(`${item.model} finds a SQL injection, and gives it a severity that the bot has never heard of:`);
  tell({ kind: 'quote', text: item.attempts[0]?.reply ?? '' });
  say(`The bot gets ${status} ${body.error?.code}, and the request waits for a person. ${item.message}`);

  const chatty = reviewing(({ reason }) => `Sure! Here is what I found. ${reason}`);
  await reviewWith(chatty, HELD.prose);
  await reviewWith(() => ({ kind: 'refusal', text: 'Simulated refusal: I cannot help with that.' }), HELD.refusal);
  await reviewWith(failing(400), HELD.rejected);
}

/** The model calls everything low until the canary sees it, and then recovers. */
async function downgrade({ stage, visitor }: Scene, model: Player): Promise<RunReport> {
  await visitor.runCanary(model);
  stage.direct([model], downgrading);
  await visitor.traffic(DOWNGRADED_REQUESTS);
  const run = await visitor.runCanary(model);
  stage.direct([model], competent);
  return run;
}

async function haltAndRecall(scene: Scene, model: Player): Promise<void> {
  const { visitor, tell, say } = scene;
  tell({ kind: 'heading', text: '3. A model that downgrades is halted' });
  say(`${model} starts to call everything "low". Its replies keep to the contract, so only the canary can tell.`);
  const run = await downgrade(scene, model);
  const { halt } = (await visitor.call<Evidence>(`/admin/models/${model}`)).body;
  say(`After its next run it is ${run.status}. ${halt?.reason}`);
  tell({ kind: 'quote', text: halt?.evidence[0]?.reply ?? '' });

  const { items } = (await visitor.call<Recall>(`/admin/models/${model}/recall`)).body;
  say(`Its recall list has the ${items.length} reviews that it gave since its last clean run. Among them:`);
  const byPath = new Map(items.map(({ path, severity, requestId }) => [path, [`${path}`, `${severity}`, requestId]]));
  tell({ kind: 'table', header: ['PATH', 'SEVERITY', 'REQUEST'], rows: [...byPath.values()].slice(0, RECALLS_SHOWN) });
}

async function promote({ visitor, tell, say }: Scene, model: Player): Promise<void> {
  const ask = (): ReturnType<typeof visitor.call<Changed>> =>
    visitor.call('/admin/promote', { model, reason: 'The simulated provider rolled its change back.' });
  tell({ kind: 'heading', text: '4. Only a person brings it back, and with evidence' });
  const refused = await ask();
  say(`An admin promotes ${model} at once, and gets ${refused.status}:`);
  tell({ kind: 'quote', text: refused.body.error?.message ?? '' });
  say(`The provider rolls back. The next run is ${inWords(await visitor.runCanary(model))}.`);
  const { status, body } = await ask();
  say(`The admin promotes it again, and gets ${status}: it is ${body.status}, with weight ${body.weight}.`);
}

async function leaveWork(scene: Scene, model: Player): Promise<void> {
  const { visitor, tell, say } = scene;
  tell({ kind: 'heading', text: '6. Your turn' });
  await downgrade(scene, model);
  const run = await visitor.runCanary(model);
  const { queue } = (await visitor.call<State>('/state')).body;
  say(`${model} went the same way, and has recovered. Its last run was ${inWords(run)}.`);
  say(`It waits for you to promote it, and ${queue.open} requests wait in the manual queue.`);
}

/** The model that the tour leaves halted, with a clean run since. */
export const LEFT_HALTED: Player = 'sim-small';

export async function giveTour(stage: Stage, tell: (beat: Beat) => void): Promise<void> {
  const scene: Scene = { stage, visitor: new Visitor(stage), tell, say: (text) => tell({ kind: 'text', text }) };
  await splitByWeight(scene);
  await holdOffContract(scene);
  await haltAndRecall(scene, 'sim-medium');
  await promote(scene, 'sim-medium');
  await observeFirst(scene);
  await leaveWork(scene, LEFT_HALTED);
}
