import { type Bench, say } from './bench.ts';
import { comparisonReport, MOCK, type Result } from './compare-report.ts';
import { CONTENDERS, proveChecks } from './contenders.ts';
import { sizeName } from './figures.ts';
import { measure, type Target } from './load.ts';
import { chosen } from './options.ts';
import { writeRequests } from './requests.ts';

type Entry = Result & { target: Target };

/** The longest that the mock is measured for, and that a contender is given to settle at a new size. */
const BRIEF_SECONDS = 1;
const WARM_UP_TURNS = 4;

/** Measures the contenders in turn, round by round, so that a slow minute falls on all of them. */
export async function compare(bench: Bench): Promise<string> {
  const { machine, mock, options } = bench;
  const brief = Math.min(options.seconds, BRIEF_SECONDS);
  const requests = options.sizes.map((bytes) => ({ bytes, send: writeRequests(machine, { bytes }) }));
  const targets: [string, Target][] = [[MOCK, mock]];
  for (const [name, { start }] of chosen(CONTENDERS, options.only)) {
    say(`Starting and checking ${name}`);
    const target = await start(bench);
    await proveChecks(bench, name, target);
    targets.push([name, target]);
  }
  // In turns, since V8 drops much of its compiled code when a process has been idle for a while.
  for (let turn = 0; turn < WARM_UP_TURNS; turn++) {
    say(`Warming up: turn ${turn + 1} of ${WARM_UP_TURNS}`);
    for (const [, target] of targets.slice(1))
      await measure(machine, target, { send: requests[0]!.send, seconds: options.warmup / WARM_UP_TURNS });
  }

  const results: Result[] = [];
  for (const { bytes, send } of requests) {
    const entries = targets.map(([name, target]): Entry => ({ name, target, bytes, loaded: [], single: [] }));
    for (const { target } of entries) await measure(machine, target, { send, seconds: brief });
    for (let round = 0; round < options.rounds; round++) {
      say(`${sizeName(bytes)}: round ${round + 1} of ${options.rounds}`);
      for (const { target, loaded, single } of round % 2 ? entries.toReversed() : entries) {
        const seconds = target === mock ? brief : options.seconds;
        loaded.push(await measure(machine, target, { send, seconds }));
        single.push(await measure(machine, target, { send, seconds: seconds * (2 / 3), connections: 1 }));
      }
    }
    results.push(...entries);
  }
  return comparisonReport(results, options);
}
