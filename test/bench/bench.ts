import type { Machine } from './machine.ts';
import type { Mock } from './mock.ts';
import type { Options } from './options.ts';

/** What every measurement is made with. */
export interface Bench {
  options: Options;
  machine: Machine;
  mock: Mock;
  /** Has something stopped when the work in hand ends. */
  later(stop: () => Promise<unknown>): void;
}

/** Does some work, then stops what it started, last first. */
export async function withBench<T>(parts: Omit<Bench, 'later'>, work: (bench: Bench) => Promise<T>): Promise<T> {
  const stops: (() => Promise<unknown>)[] = [];
  try {
    return await work({ ...parts, later: (stop) => void stops.unshift(stop) });
  } finally {
    for (const stop of stops) await stop();
  }
}

/** Progress goes to stderr, so that stdout is the report alone. */
export const say = (progress: string) => console.error(progress);
