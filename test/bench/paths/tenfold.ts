import { readFileSync } from 'node:fs';
import type { Bench } from '../bench.ts';
import { type Canarygate, type Setup, startCanarygate } from '../canarygate.ts';
import { ask } from '../load.ts';
import { MODELS } from '../mock.ts';
import { KB } from '../options.ts';
import { cpuMicros } from '../processes.ts';
import { writeRequests } from '../requests.ts';
import { chatting, getting, type Path, type Trial } from './pair.ts';

export const TENFOLD = { cases: 'usual → tenfold config', growth: 10 };

/** The usual gateway, and one with 30 models on 10 routes, of which `review` has 150 fixtures. */
export async function usualAndTenfold(bench: Bench): Promise<Canarygate[]> {
  const shipped: { id: string }[] = JSON.parse(
    readFileSync(new URL('../../../fixtures/review.json', import.meta.url), 'utf8'),
  );
  const routes: Setup['routes'] = {};
  const fixtures: object[] = [];
  for (let copy = 0; copy < 10; copy++) {
    const models = MODELS.slice(3 * copy, 3 * copy + 3);
    if (copy === 0) routes.review = { models, fixtures: 'fixtures.json' };
    else routes[`review-${copy}`] = { models };
    fixtures.push(...shipped.map((fixture) => ({ ...fixture, id: `${fixture.id}-${copy}` })));
  }
  const files = { 'fixtures.json': JSON.stringify(fixtures) };
  return [await startCanarygate(bench), await startCanarygate(bench, { routes, files })];
}

export const config: Path = async function* (bench) {
  const trials = (await usualAndTenfold(bench)).map((gateway) => chatting(bench, gateway, { bytes: 2 * KB }));
  yield { what: 'Live request', ...TENFOLD, growth: 1, trials };
};

export const state: Path = async function* (bench) {
  const gateways = await usualAndTenfold(bench);
  for (const path of ['/state', '/metrics'])
    yield { what: `GET ${path}`, ...TENFOLD, trials: gateways.map((gateway) => getting(bench, gateway, path)) };
};

export const startup: Path = async function* (bench) {
  const [file] = writeRequests(bench.machine, { bytes: 2 * KB });
  const restarting =
    (gateway: Canarygate): Trial =>
    async () => {
      await gateway.restart();
      const startedAt = performance.now();
      await gateway.running.until('canarygate delivers', async () => (await ask(gateway, file!)).status === 200);
      return { elapsedMicros: (performance.now() - startedAt) * 1000, cpuMicros: cpuMicros(gateway.running.pid) };
    };
  const trials = (await usualAndTenfold(bench)).map(restarting);
  yield { what: '`serve` to first answer, models already proven', ...TENFOLD, trials };
};
