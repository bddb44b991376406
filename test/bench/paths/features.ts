import { startCanarygate, THREE_MODELS } from '../canarygate.ts';
import { sizeName } from '../figures.ts';
import { MODELS } from '../mock.ts';
import { KB, MB } from '../options.ts';
import { events, review } from '../replies.ts';
import { SERIAL } from '../requests.ts';
import { TURN_SHAPES } from '../turn-shapes.ts';
import { AGENT_ROUTE, writeTurns } from '../turns.ts';
import { commanding } from './commands.ts';
import { chatting, getting, loading, type Path } from './pair.ts';

const models = THREE_MODELS;
const SIZES = [2 * KB, MB];
const BY_SIZE = { cases: SIZES.map(sizeName).join(' → '), growth: MB / (2 * KB) };

export const turns: Path = async function* (bench) {
  const gateway = await startCanarygate(bench, { routes: { agent: AGENT_ROUTE } });
  for (const [api, { path }] of Object.entries(TURN_SHAPES)) {
    const sends = [await writeTurns(bench, gateway, api), await writeTurns(bench, gateway, api, 2000 * KB, 5000)];
    const trials = sends.map((send) => loading(bench, gateway, { send, path }));
    yield { what: `An agent's turn in ${api}`, cases: '200 KB, 500 chunks → ten times both', growth: 10, trials };
  }
};

/** A request that declares the `review` schema with more optional fields. Only a new schema differs between requests. */
function declaring(optional: number, isNew: boolean) {
  const names = Array.from({ length: optional }, (_, index) => `field_${index}${isNew && index === 0 ? SERIAL : ''}`);
  const { schema: base } = AGENT_ROUTE.contract;
  const more = names.map((name) => [name, { type: 'string', description: `What ${name} holds.`, maxLength: 80 }]);
  const schema = { ...base, properties: { ...base.properties, ...Object.fromEntries(more) } };
  const fields = { response_format: { type: 'json_schema', json_schema: { name: 'review', schema } } };
  return { bytes: 2 * KB + JSON.stringify(fields).length, fields, repeated: isNew };
}

export const schemas: Path = async function* (bench) {
  const gateway = await startCanarygate(bench, { routes: { review: { models, contract: 'request' } } });
  for (const isNew of [false, true]) {
    const trials = [10, 100].map((optional) => chatting(bench, gateway, declaring(optional, isNew)));
    yield {
      what: `\`contract: request\`, ${isNew ? 'a new schema' : 'one schema'}`,
      cases: '10 → 100 fields',
      growth: 10,
      trials,
    };
  }
};

export const observe: Path = async function* (bench) {
  const shadow = { models: MODELS.slice(3, 4) };
  const routes = {
    review: { models, mode: 'observe' },
    shadowed: { models, shadow },
    checked: { models, crossCheck: 'always' },
    candidate: shadow,
  };
  const gateway = await startCanarygate(bench, { routes: routes });
  for (const [model, what] of Object.entries({
    review: 'Observed',
    shadowed: 'With a shadow',
    checked: 'Cross-checked',
  }))
    yield { what, ...BY_SIZE, trials: SIZES.map((bytes) => chatting(bench, gateway, { bytes, model })) };
  const streams = [500, 5000].map((chunks) => bench.mock.add(`${chunks}.sse`, events(review(chunks * 4), chunks)));
  const trials = streams.map((reply) => chatting(bench, gateway, { bytes: 2 * KB, reply, stream: true }));
  yield { what: 'Observed stream', cases: '500 → 5,000 chunks', growth: 10, trials };
  const admin = gateway.asAdmin();
  for (const path of ['/admin/routes/shadowed/report', `/admin/models/${models[0]}`, '/admin/clients', '/metrics'])
    yield { what: `\`GET ${path}\``, cases: '', growth: 1, trials: [getting(bench, admin, path)] };
};

/** The CPU is the guard's own. It shares its core with the gateway. */
export const guard: Path = async function* (bench) {
  const gateway = await startCanarygate(bench, { routes: { review: { models }, agent: AGENT_ROUTE } });
  const env = { CANARYGATE_KEY: gateway.headers.authorization!.slice('Bearer '.length) };
  const guarding = async (route: string) => {
    const bot = ['sh', '-c', 'echo "ready $ANTHROPIC_BASE_URL $OPENAI_API_KEY"; exec sleep 600'];
    const running = gateway.command(['guard', '--route', route, '--', ...bot], { env });
    bench.later(running.stop);
    await running.until('the guard has started its bot', async () => running.output().includes('ready'));
    const [, origin, key] = /ready (\S+) (\S+)/.exec(running.output())!;
    return { origin: origin!, running, headers: { authorization: `Bearer ${key}` } };
  };
  const proxy = await guarding('review');
  yield {
    what: 'The guard, for a request',
    ...BY_SIZE,
    trials: SIZES.map((bytes) => chatting(bench, proxy, { bytes })),
  };
  const turn = loading(bench, await guarding('agent'), { send: await writeTurns(bench, gateway, 'chat') });
  yield { what: "The guard, for an agent's turn", cases: '', growth: 1, trials: [turn] };
  const idle = commanding(gateway, ['guard', '--route', 'review', '--', 'true'], { env }, 1);
  yield { what: 'The guard, from start to exit', cases: '', growth: 1, trials: [idle] };
};
