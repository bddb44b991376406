// Each scene causes one fault with a halt in the middle of it, and ends only once the fault has visibly bitten.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Call } from '../../src/demo/call.ts';
import { auditQueue, type haltByHand, hasBaselines, showsHalted, suspend, waitUntil } from './admin.ts';
import { lostHolds } from './check.ts';
import type { Deployment } from './deployment.ts';
import { type Answer, now } from './history.ts';
import { breakReplication, crash, inSync, rejoin, rolesOf, wireReplication } from './sentinel.ts';

/** `order` is the replicas' indexes, shuffled, `model` is the one to halt, and `halt` does that. */
export type Scene = (
  stage: Deployment,
  cast: { order: [number, number, number]; model: string; halt: Halt },
) => Promise<void>;
type Halt = typeof haltByHand;

const FIRST_FIXTURE = 'file: src/db/users.js';
const LAST_FIXTURE = 'file: src/geometry/area.ts';

const callerOf = (call: Call) => Number(call.headers.authorization?.at(-1));
const trapReplies = ({ models }: Deployment, model: string) =>
  models.trap(6, (call) => call.kind === 'live' && call.model === model);
const trapFixture = ({ models }: Deployment, model: string, fixture: string) =>
  models.trap(1, (call) => call.kind === 'fixture' && call.model === model && call.prompt.includes(fixture));

/** Waits for a client to get such an answer, from now on. */
function clientSees({ history }: Deployment, what: string, test: (answer: Answer) => boolean): Promise<unknown> {
  const from = history.answers.length;
  return waitUntil(`a client sees ${what}`, () => history.answers.slice(from).some(test));
}
const storeMissed = (stage: Deployment) =>
  clientSees(stage, 'the store fail', (answer) => answer.kind === 'refused' && answer.code === 'store_unavailable');
const holdStored = (stage: Deployment) => clientSees(stage, 'a hold', ({ kind }) => kind === 'held');

/** Halts a model while it has replies in flight, and lets them go. */
async function haltInFlight(stage: Deployment, via: number, model: string, halt: Halt): Promise<void> {
  const trap = await trapReplies(stage, model);
  await halt(stage, stage.replicas[via]!, model);
  trap.release();
}

async function allShowHalted({ replicas }: Deployment, model: string): Promise<void> {
  for (const replica of replicas) await waitUntil(`${model} is shown as halted`, () => showsHalted(replica, model));
}

/** Runs `destroy`, which makes Redis lose what was written since `from`, and gives the alert time to arrive. */
async function destroying(
  stage: Deployment,
  from: number,
  destroy: () => Promise<void>,
  followed = false,
): Promise<void> {
  const { history } = stage;
  await auditQueue(stage);
  const destruction = { at: now(), from, to: Number.POSITIVE_INFINITY, followed };
  history.destructions.push(destruction);
  await destroy();
  destruction.to = now();
  await auditQueue(stage);
  if (!lostHolds(history).some(({ cause }) => cause === destruction)) return;
  const alerted = () => history.alerts.some(({ type, at }) => type === 'store_data_lost' && at > destruction.at);
  // A missing alert is for the checker to report.
  await waitUntil('the loss is reported', alerted).catch(() => {});
}

/** Stops the canary's runner at its last fixture, until another replica has taken its lease and applied its run. */
function interruptRunner(signal: 'SIGSTOP' | 'SIGKILL'): Scene {
  return async (stage, { model, halt }) => {
    const { replicas, history } = stage;
    const trap = await trapFixture(stage, 'b', LAST_FIXTURE);
    const runner = callerOf(trap.calls[0]!);
    const [stoppedAt, from] = [new Date().toISOString(), history.runs.length];
    if (signal === 'SIGSTOP') replicas[runner]!.signal(signal);
    else await replicas[runner]!.end(signal);
    trap.release();
    await haltInFlight(stage, (runner + 1) % 3, model, halt);
    await waitUntil('another replica applies the interrupted run', () =>
      history.runs.slice(from).some((run) => run.model === 'b' && run.replica !== runner && run.startedAt < stoppedAt),
    );
    if (signal === 'SIGSTOP') replicas[runner]!.signal('SIGCONT');
    else await stage.start(runner);
  };
}

/** The canary finds a miss just as Redis starts to refuse writes under this setting. */
function missWhileRefusing(setting: string, value: number, stored: 'at once' | 'afterwards'): Scene {
  return async (stage) => {
    const { replicas, models, history } = stage;
    const { primary } = await rolesOf(stage.redis);
    const replies = await trapReplies(stage, 'b');
    const fixture = await trapFixture(stage, 'b', FIRST_FIXTURE);
    const runner = callerOf(fixture.calls[0]!);
    const acknowledge = async () => {
      await waitUntil('another replica shows the halt', () => showsHalted(replicas[(runner + 1) % 3]!, 'b'));
      history.halts.push({ model: 'b', at: now(), by: 'canary' });
      replies.release();
    };
    await primary.send('CONFIG', 'SET', setting, value);
    models.drifting.add('b');
    fixture.release();
    await waitUntil('the runner shows the halt', () => showsHalted(replicas[runner]!, 'b'));
    // From here on the model is lucky, so only that one miss can halt it.
    models.drifting.clear();
    if (stored === 'at once') await acknowledge();
    await storeMissed(stage);
    await primary.send('CONFIG', 'SET', setting, 0);
    if (stored === 'afterwards') await acknowledge();
  };
}

/** These hold however slowly the machine runs. */
export const PLAIN_SCENES: Record<string, Scene> = {
  'halt by hand': (stage, { order: [via], model, halt }) => haltInFlight(stage, via, model, halt),

  'halt by the canary, and then a clean run': async (stage, { order: [via] }) => {
    const { history, models, replicas } = stage;
    const trap = await trapReplies(stage, 'a');
    models.drifting.add('a');
    await waitUntil('the canary halts it', () => showsHalted(replicas[via]!, 'a'));
    history.halts.push({ model: 'a', at: now(), by: 'canary' });
    models.drifting.clear();
    trap.release();
    const mendedAt = new Date().toISOString();
    await waitUntil('it is run again', () => history.runs.some((run) => run.model === 'a' && run.startedAt > mendedAt));
  },

  'suspension, and then a clean run, kill -9 and FLUSHALL': async (stage, { order: [via] }) => {
    const { history, replicas } = stage;
    await waitUntil('the usual replies are known', () => hasBaselines(replicas[via]!));
    await haltInFlight(stage, via, 'b', suspend);
    const mendedAt = new Date().toISOString();
    await waitUntil('it is run again', () => history.runs.some((run) => run.model === 'b' && run.startedAt > mendedAt));
    await replicas[via]!.end('SIGKILL');
    await stage.start(via);
    await allShowHalted(stage, 'b');
    const { primary } = await rolesOf(stage.redis);
    await destroying(stage, 0, () => primary.send('FLUSHALL'));
  },

  'a blip of every model': async (stage, { order: [via], model, halt }) => {
    await haltInFlight(stage, via, model, halt);
    await stage.models.blip(1000 + stage.random() * 4000);
  },

  'kill -9 of the replica that stored a halt': async (stage, { order: [via], model, halt }) => {
    await haltInFlight(stage, via, model, halt);
    const broken = clientSees(stage, 'its connection break', ({ kind }) => kind === 'disconnected');
    await Promise.all([stage.replicas[via]!.end('SIGKILL'), broken]);
    await stage.start(via);
  },

  "SIGSTOP of the canary's runner, past its lease": interruptRunner('SIGSTOP'),

  'Redis restart': async (stage, { order: [via], model, halt }) => {
    const { primary } = await rolesOf(stage.redis);
    await haltInFlight(stage, via, model, halt);
    await primary.kill();
    await storeMissed(stage);
    await primary.restart();
  },

  FLUSHALL: async (stage, { order: [via], model, halt }) => {
    const { primary } = await rolesOf(stage.redis);
    await haltInFlight(stage, via, model, halt);
    await Promise.all([allShowHalted(stage, model), holdStored(stage)]);
    await destroying(stage, 0, () => primary.send('FLUSHALL'));
  },

  'Sentinel failover after a crash': async (stage, { order: [via], model, halt }) => {
    const { redis } = stage;
    const { primary } = await rolesOf(redis);
    await haltInFlight(stage, via, model, halt);
    await holdStored(stage);
    const from = now();
    await inSync(redis);
    await destroying(stage, from, () => crash(redis, primary), true);
    await primary.restart();
    await rejoin(redis);
  },

  'cut link to Redis': async (stage, { order: [via, cut], model, halt }) => {
    const trap = await stage.models.trap(
      3,
      (call) => call.kind === 'live' && call.model === model && callerOf(call) === cut,
    );
    stage.wires[cut]!.freeze();
    await halt(stage, stage.replicas[via]!, model);
    trap.release();
    await storeMissed(stage);
    stage.wires[cut]!.mend();
  },

  'Redis out of memory': async (stage, { order: [via], model, halt }) => {
    const { primary } = await rolesOf(stage.redis);
    await primary.send('CONFIG', 'SET', 'maxmemory', 1);
    await Promise.all([haltInFlight(stage, via, model, halt), storeMissed(stage)]);
    await primary.send('CONFIG', 'SET', 'maxmemory', 0);
  },

  'rolling deploy that renames a halted model': async (stage, { order, halt }) => {
    await haltInFlight(stage, order[0], 'c', halt);
    stage.release++;
    for (const index of order) {
      const code = await stage.replicas[index]!.end('SIGTERM');
      if (code !== 0) stage.history.bugs.push(`A replica's shutdown ended with code ${code}.`);
      await stage.start(index);
    }
  },
};

/** Most of these race a replica against the two seconds that its peers wait for it, so a starved machine can fail them. */
export const HARD_SCENES: Record<string, Scene> = {
  "kill -9 of the canary's runner": interruptRunner('SIGKILL'),
  'a miss found while Redis is out of memory': missWhileRefusing('maxmemory', 1, 'at once'),
  'a miss found while Redis refuses every write': missWhileRefusing('min-replicas-to-write', 9, 'afterwards'),

  'failover to a standby that has stalled': async (stage, { order: [via], model, halt }) => {
    const { redis } = stage;
    const { primary } = await rolesOf(redis);
    const wire = await wireReplication(redis);
    await haltInFlight(stage, via, model, halt);
    stage.calm = true;
    // A replica looks for a standby only now and then.
    await Promise.all([sleep(3000), holdStored(stage)]);
    const from = now();
    await inSync(redis);
    const destroy = async () => {
      wire.freeze();
      const frozenAt = now();
      // This hold is lost, which the checker allows only if it waited for the standby first.
      await clientSees(stage, 'a hold', ({ kind, askedAt }) => kind === 'held' && askedAt > frozenAt);
      stage.calm = false;
      await crash(redis, primary);
      wire.close();
    };
    await destroying(stage, from, destroy, true);
    await primary.restart();
    await rejoin(redis);
  },

  'FLUSHALL of a halt that one replica knows of': async (stage, { order: [via, ...others], model, halt }) => {
    const { primary } = await rolesOf(stage.redis);
    await destroying(stage, 0, async () => {
      for (const index of others) stage.wires[index]!.sever();
      await halt(stage, stage.replicas[via]!, model);
      stage.wires[via]!.sever();
      await primary.send('FLUSHALL');
      await mendWitnessLast(stage, via, others);
    });
  },

  'failover that loses a halt that one replica knows of': async (stage, { order: [via, ...others], model, halt }) => {
    const { redis } = stage;
    const { primary } = await rolesOf(redis);
    await destroying(stage, now(), async () => {
      for (const index of others) stage.wires[index]!.sever();
      await inSync(redis);
      await breakReplication(redis);
      await halt(stage, stage.replicas[via]!, model);
      await holdStored(stage);
      stage.wires[via]!.sever();
      await primary.kill();
      await redis.failover();
      await mendWitnessLast(stage, via, others);
    });
    await primary.restart();
    await rejoin(redis);
  },

  'a stale primary, and a replica that cannot hear Sentinel': async (stage, { order: [via, deaf], model, halt }) => {
    const { redis, replicas } = stage;
    const from = now();
    await inSync(redis);
    await destroying(stage, from, async () => {
      stage.wires[deaf]!.toSentinel.sever();
      await redis.failover();
      const { primary } = await rolesOf(redis);
      await waitUntil('the others write to the new primary', async () => {
        const clients: string = await primary.send('CLIENT', 'LIST');
        return clients.match(/cmd=(mget|eval\w*|get)\b/g)!.length >= 4;
      });
      await halt(stage, replicas[via]!, model);
      await sleep(2000);
      await rejoin(redis);
      stage.wires[deaf]!.toSentinel.mend();
    });
  },
};

const withSuspension =
  (scene: Scene): Scene =>
  async (stage, cast) => {
    await waitUntil('the usual replies are known', () => hasBaselines(stage.replicas[0]!));
    await scene(stage, { ...cast, halt: suspend });
  };

/** Each scene that could lose a halt or hide it from a replica, played again with a suspension in the halt's place. */
export const SUSPENSION_SCENES: Record<string, Scene> = Object.fromEntries(
  Object.entries({ ...PLAIN_SCENES, ...HARD_SCENES })
    .filter(([name]) => !/^(halt by|suspension|a blip|a miss)|runner/.test(name))
    .map(([name, scene]) => [`${name}, with a suspension`, withSuspension(scene)]),
);

/** The replicas that never saw the halt get back to Redis half a second before the one that can restore it. */
async function mendWitnessLast({ wires }: Deployment, witness: number, others: number[]): Promise<void> {
  for (const index of others) wires[index]!.mend();
  await sleep(500);
  wires[witness]!.mend();
}
