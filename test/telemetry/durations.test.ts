import fc from 'fast-check';
import { Counter, Histogram, Registry } from 'prom-client';
import { expect, test } from 'vitest';
import { Durations, SECONDS } from '../../src/telemetry/durations.ts';

const label = fc.constantFrom('review', 'vendor/model:free', 'a "quoted" \\ name\n', '__proto__');
// Sixteenths add up exactly in any order.
const seconds = fc.nat(400 * 16).map((count) => count / 16);
const lines = async (registry: Registry) => (await registry.metrics()).split('\n').sort();

function both() {
  const durations = new Durations(['route', 'outcome']);
  const ours = new Registry();
  ours.registerMetric(durations.counter('count', 'Count.'));
  ours.registerMetric(durations.histogram('by_route', 'Times.', ['route']));
  ours.registerMetric(durations.histogram('by_both', 'Times.', ['route', 'outcome']));

  const theirs = new Registry();
  const labelNames = ['route', 'outcome'];
  const count = new Counter({ name: 'count', help: 'Count.', labelNames, registers: [theirs] });
  const times = { help: 'Times.', buckets: SECONDS, registers: [theirs] };
  const byRoute = new Histogram({ name: 'by_route', labelNames: ['route'], ...times });
  const byBoth = new Histogram({ name: 'by_both', labelNames, ...times });
  const add = (route: string, outcome: string, took: number) => {
    durations.add(route, outcome, took);
    count.inc({ route, outcome });
    byRoute.observe({ route }, took);
    byBoth.observe({ route, outcome }, took);
  };
  return { ours, theirs, add };
}

test("each scrape reads as prom-client's own counter and histograms would", async () => {
  const scrapes = fc.array(fc.array(fc.tuple(label, label, seconds), { maxLength: 30 }), {
    minLength: 1,
    maxLength: 3,
  });
  const property = fc.asyncProperty(scrapes, async (spans) => {
    const { ours, theirs, add } = both();
    for (const span of spans) {
      for (const time of span) add(...time);
      expect(await lines(ours)).toEqual(await lines(theirs));
    }
  });
  await fc.assert(property, { seed: 1 });
});

test('a time on a bound counts under that bound', async () => {
  const { ours, theirs, add } = both();
  for (const bound of SECONDS) add('review', 'delivered', bound);
  expect(await lines(ours)).toEqual(await lines(theirs));
  expect(await lines(ours)).toContain('by_route_bucket{le="1",route="review"} 4');
});
