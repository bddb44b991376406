import { readFileSync } from 'node:fs';
import { competent, offContract } from '../../src/demo/behaviours.ts';
import type { Behaviour } from '../../src/demo/provider.ts';
import { withGateway } from './capacity.ts';
import { chat } from './clients.ts';

const MEASURED = 20_000;
/** Two measurements of one size differ by about this much on a busy machine. */
const NOISE = 1.25;
const SHIPPED: { id: string }[] = JSON.parse(
  readFileSync(new URL('../../fixtures/review.json', import.meta.url), 'utf8'),
);

async function sendMany(url: string, from: number, count: number, status: number): Promise<void> {
  let next = from;
  const client = async () => {
    while (next < from + count) {
      const response = await chat(url, 'route-0', next++);
      if (response.status !== status) throw new Error(`Expected ${status}, and got ${response.text}`);
    }
  };
  await Promise.all(Array.from({ length: 64 }, client));
}

/** The gateway's CPU for one delivered request, in microseconds, at `times` the usual size. */
function costAt(build: string, times: number): Promise<number> {
  let live: Behaviour = offContract;
  const fixtures = Array.from({ length: times }, (_, copy) =>
    SHIPPED.map((one) => ({ ...one, id: `${one.id}-${copy}` })),
  );
  const routes = Array.from({ length: 2 * times }, (_, index) => ({
    fixtures: index === 0 ? fixtures.flat() : 'none',
  }));
  const behaviour: Behaviour = (call) => (call.kind === 'live' ? live : competent)(call);
  return withGateway(build, { behaviour, models: 3 * times, routes }, async (replica) => {
    await sendMany(replica.url, 1e6, 1000 * times, 400);
    live = competent;
    await sendMany(replica.url, 2e6, MEASURED / 2, 200);
    const before = await replica.gauge();
    await sendMany(replica.url, 3e6, MEASURED, 200);
    return (((await replica.gauge()).cpuMs - before.cpuMs) * 1000) / MEASURED;
  });
}

/** Compares 3 models, 2 routes, 15 fixtures and 1,000 open items with ten times as many of each. */
export async function scale(build: string): Promise<boolean> {
  const usual = await costAt(build, 1);
  const tenfold = await costAt(build, 10);
  console.table({ 'CPU per request, usual size, µs': Math.round(usual), 'at ten times, µs': Math.round(tenfold) });
  return tenfold < usual * NOISE;
}
