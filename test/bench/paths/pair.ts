import { type Bench, say } from '../bench.ts';
import { figure, median, withSpread } from '../figures.ts';
import { type Load, measure, type Target } from '../load.ts';
import { MB } from '../options.ts';
import { type Shape, writeRequests } from '../requests.ts';

/** For one request or command. Under many connections, `elapsed` is the time between two answers. */
export interface Cost {
  cpuMicros: number;
  elapsedMicros: number;
}

/** Measures once, for about that long. */
export type Trial = (seconds: number) => Promise<Cost>;

export interface Pair {
  what: string;
  /** The small case and the large, in words. */
  cases: string;
  /** How many times larger the work's own input is: 1 where the cost should not change. */
  growth: number;
  trials: Trial[];
}

/** A path starts what it needs, and gives the pairs to time. Each is timed before the next is asked for. */
export type Path = (bench: Bench) => AsyncIterable<Pair>;

export const HEAD = ['What', 'Small → large', 'CPU µs, small', 'CPU µs, large', 'Elapsed ms', 'CPU grew', 'Input grew'];
/** Growth within this much of the input's is noise. */
const TOLERANCE = 1.2;

export const loading =
  ({ machine }: Bench, target: Target, load: Omit<Load, 'seconds'>): Trial =>
  async (seconds) => {
    const { cpuMicros, perSecond } = await measure(machine, target, { ...load, seconds });
    return { cpuMicros, elapsedMicros: 1e6 / perSecond };
  };

export const chatting = (bench: Bench, target: Target, shape: Shape, load?: Partial<Load>): Trial =>
  loading(bench, target, { send: writeRequests(bench.machine, shape), ...load });

export const getting = (bench: Bench, target: Target, path: string): Trial =>
  loading(bench, target, { send: path, connections: 1 });

/** New holds stay in the queue, so a round makes only so many. */
export const holding = (bytes: number) => ({ status: 400, requests: Math.min(3000, (32 * MB) / bytes) });

/** Warms both cases up, times them in turn, and gives a row under `HEAD`. */
export async function timePair({ options }: Bench, { what, cases, growth, trials }: Pair): Promise<string[]> {
  for (const trial of trials) await trial(options.warmup);
  const costs = trials.map((): Cost[] => []);
  for (let round = 0; round < options.rounds; round++) {
    for (const [index, trial] of trials.entries()) costs[index]!.push(await trial(options.seconds));
  }
  const cpu = costs.map((rounds) => rounds.map(({ cpuMicros }) => cpuMicros));
  const elapsed = costs.map((rounds) => figure(median(rounds.map(({ elapsedMicros }) => elapsedMicros / 1000))));
  const [small, large] = cpu;
  const grew = large && median(large) / median(small!);
  const growths = grew
    ? [`${figure(grew)}×${grew > growth * TOLERANCE ? ' (!)' : ''}`, `${figure(growth)}×`]
    : ['', ''];
  const row = [what, cases, withSpread(small!), large ? withSpread(large) : '', elapsed.join(' → '), ...growths];
  say(`  ${row.join(' | ')}`);
  return row;
}
