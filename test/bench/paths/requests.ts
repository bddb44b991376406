import { startCanarygate, THREE_MODELS } from '../canarygate.ts';
import { sizeName } from '../figures.ts';
import { OFF_CONTRACT } from '../mock.ts';
import { KB, MB } from '../options.ts';
import { INSTRUCTIONS } from '../requests.ts';
import { chatting, holding, type Path } from './pair.ts';

const between = (sizes: [number, number]) => ({ cases: sizes.map(sizeName).join(' → '), growth: sizes[1] / sizes[0] });

export const match: Path = async function* (bench) {
  const model = 'gpt-4o-mini';
  const route = { models: THREE_MODELS, aliases: [model] };
  // With no default route, a request that missed both would be a 404.
  const routes = { summary: { ...route, match: 'You write summaries' }, review: { ...route, match: INSTRUCTIONS } };
  const gateway = await startCanarygate(bench, { routes });
  const sizes: [number, number] = [2 * KB, MB];
  for (const diffFirst of [false, true]) {
    const trials = sizes.map((bytes) => chatting(bench, gateway, { bytes, model, diffFirst }));
    yield { what: `\`match\`, diff in the ${diffFirst ? 'first' : 'second'} message`, ...between(sizes), trials };
  }
};

export const holds: Path = async function* (bench) {
  const gateway = await startCanarygate(bench);
  const sizes: [number, number] = [2 * KB, MB];
  const shapes = sizes.map((bytes) => ({ bytes, reply: OFF_CONTRACT }));
  const fresh = shapes.map((shape) => chatting(bench, gateway, shape, holding(shape.bytes)));
  yield { what: 'Hold, new item', ...between(sizes), trials: fresh };
  const repeats = shapes.map((shape) => chatting(bench, gateway, { ...shape, repeated: true }, { status: 400 }));
  yield { what: 'Hold, repeat', ...between(sizes), trials: repeats };
};

export const store: Path = async function* (bench) {
  const gateways = [await startCanarygate(bench), await startCanarygate(bench, { embedded: true })];
  const same = { cases: 'Redis → embedded', growth: 1 };
  const bytes = 2 * KB;
  yield { what: 'Live request', ...same, trials: gateways.map((gateway) => chatting(bench, gateway, { bytes })) };
  const trials = gateways.map((gateway) => chatting(bench, gateway, { bytes, reply: OFF_CONTRACT }, holding(bytes)));
  yield { what: 'Hold, new item', ...same, trials };
};
