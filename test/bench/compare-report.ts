import { figure, median, quantile, sizeName, table, withSpread } from './figures.ts';
import { CONNECTIONS, type Sample } from './load.ts';
import { MB, type Options } from './options.ts';
import { PORTKEY_VERSION } from './portkey.ts';

/** One server's rounds at one size: under full load, and at one connection. */
export interface Result {
  name: string;
  bytes: number;
  loaded: Sample[];
  single: Sample[];
}

export const MOCK = 'the mock, direct';
/** Under this share of its core, a gateway was waiting for the load, the mock or another program. */
const SATURATED = 0.9;

const latencyMs = (samples: Sample[], share: number) =>
  quantile(
    samples.flatMap(({ latencies }) => latencies),
    share,
  ) / 1000;

/** Each measure's values, one for each round. */
const MEASURES: Record<string, (result: Result, direct: Result) => number[]> = {
  'Requests/s': ({ loaded }) => loaded.map(({ perSecond }) => perSecond),
  'CPU µs per request': ({ loaded }) => loaded.map(({ cpuMicros }) => cpuMicros),
  'Added p50 ms': ({ single }, direct) =>
    single.map((round) => latencyMs([round], 0.5) - latencyMs(direct.single, 0.5)),
  // One round has too few requests for a p99.
  'Added p99 ms': ({ single }, direct) => [latencyMs(single, 0.99) - latencyMs(direct.single, 0.99)],
  'Peak memory MB': ({ loaded }) => loaded.map(({ peakBytes }) => peakBytes / MB),
};

export function comparisonReport(results: Result[], { sizes, rounds, seconds }: Options) {
  const find = (name: string, bytes: number) =>
    results.find((result) => result.name === name && result.bytes === bytes);
  const valuesOf = (result: Result) => Object.values(MEASURES).map((of) => of(result, find(MOCK, result.bytes)!));
  const busyOf = ({ loaded }: Result) => median(loaded.map(({ busy }) => busy));
  const gateways = results.filter(({ name }) => name !== MOCK);

  const rows = gateways.map((result) => [
    sizeName(result.bytes),
    result.name,
    ...valuesOf(result).map(withSpread),
    `${Math.round(100 * busyOf(result))}%`,
  ]);
  const direct = sizes.map((bytes) => {
    const { loaded, single } = find(MOCK, bytes)!;
    const cpu = withSpread(loaded.map(({ cpuMicros }) => cpuMicros));
    const latencies = [0.5, 0.99].map((share) => figure(latencyMs(single, share)));
    return [sizeName(bytes), withSpread(loaded.map(({ perSecond }) => perSecond)), cpu, ...latencies];
  });
  const ratios = sizes.flatMap((bytes) => {
    const [ours, theirs] = [find('canarygate', bytes), find('portkey', bytes)].map((one) => one && valuesOf(one));
    if (!ours || !theirs) return [];
    return [[sizeName(bytes), ...ours.map((values, index) => `${figure(median(values) / median(theirs[index]!))}×`)]];
  });
  const starved = gateways.filter((result) => busyOf(result) < SATURATED);

  return [
    `Medians of ${rounds} rounds of ${seconds} s at ${CONNECTIONS} connections, ± half the range. Latency is at one connection, over the mock's own; p99 is of all rounds together. Memory is the gateway process's resident set.`,
    table(['Body', 'Gateway', ...Object.keys(MEASURES), 'Core used'], rows),
    ratios.length > 0 && `canarygate as a multiple of Portkey ${PORTKEY_VERSION}:`,
    ratios.length > 0 && table(['Body', ...Object.keys(MEASURES)], ratios),
    'The mock with no gateway, sharing its core with wrk:',
    table(['Body', 'Requests/s', 'CPU µs per request', 'p50 ms', 'p99 ms'], direct),
    starved.length > 0 &&
      `Did not fill its core, so its requests/s is understated: ${starved.map(({ name, bytes }) => `${name} at ${sizeName(bytes)}`).join(', ')}.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
