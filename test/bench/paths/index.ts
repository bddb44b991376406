import { type Bench, say, withBench } from '../bench.ts';
import { table } from '../figures.ts';
import { chosen } from '../options.ts';
import { ledger, queue } from './backlog.ts';
import { cli } from './commands.ts';
import { guard, observe, schemas, turns } from './features.ts';
import { HEAD, timePair } from './pair.ts';
import { grounded, replies, streams, yaml } from './replies.ts';
import { holds, match, store } from './requests.ts';
import { config, startup, state } from './tenfold.ts';

const PATHS = {
  streams,
  replies,
  yaml,
  grounded,
  turns,
  schemas,
  observe,
  guard,
  match,
  holds,
  store,
  config,
  queue,
  ledger,
  state,
  startup,
  cli,
};

/** Times each path on gateways of its own. */
export async function timePaths(parts: Bench): Promise<string> {
  const { rounds, seconds, only } = parts.options;
  const rows: string[][] = [];
  for (const [name, path] of chosen(PATHS, only)) {
    say(name);
    await withBench(parts, async (bench) => {
      for await (const pair of path(bench)) rows.push([name, ...(await timePair(bench, pair))]);
    });
  }
  const method = `Medians of ${rounds} rounds of ${seconds} s, or of single runs of a command, ± half the range. CPU is for one request or command, and leaves out Redis. For chat requests, which overlap, elapsed is the time between two answers. (!) marks a cost that grew faster than its input.`;
  return `${method}\n\n${table(['Path', ...HEAD], rows)}`;
}
