import { fileURLToPath } from 'node:url';
import { freePort } from '../support/redis.ts';
import type { Bench } from './bench.ts';
import { startCanarygate } from './canarygate.ts';
import { ask, type Target } from './load.ts';
import { OFF_CONTRACT } from './mock.ts';
import { KB } from './options.ts';
import { startPortkey } from './portkey.ts';
import { start } from './processes.ts';
import { review } from './replies.ts';
import { writeRequests } from './requests.ts';

interface Contender {
  start(bench: Bench): Promise<Target>;
  /** How it answers when the model's severity is not in the schema. */
  refusal?: { status: number; says: string };
}

async function startFloor({ machine, mock, later }: Bench): Promise<Target> {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const server = fileURLToPath(new URL('pass-through.mjs', import.meta.url));
  const launch = { core: machine.cores.measured, cwd: machine.folder('floor') };
  const running = start([process.execPath, server, String(port), mock.origin], launch);
  later(running.stop);
  await running.until('the pass-through listens', () => fetch(origin));
  return { origin, running, headers: {} };
}

export const CONTENDERS: Record<string, Contender> = {
  canarygate: { start: startCanarygate, refusal: { status: 400, says: 'held_for_review' } },
  portkey: { start: startPortkey, refusal: { status: 446, says: 'default.jsonSchema' } },
  floor: { start: startFloor },
};

/** Fails unless a contender delivers the mock's good reply and, if it claims to check, refuses the bad one. */
export async function proveChecks({ machine }: Bench, name: string, target: Target) {
  const askFor = (reply?: string) => ask(target, writeRequests(machine, { bytes: 2 * KB, reply })[0]!);
  const good = await askFor();
  if (good.status !== 200 || JSON.parse(good.text).choices[0].message.content !== review(150))
    throw new Error(`${name} did not deliver a good reply: ${good.status} ${good.text}`);
  const { refusal } = CONTENDERS[name]!;
  if (!refusal) return;
  const bad = await askFor(OFF_CONTRACT);
  if (bad.status !== refusal.status || !bad.text.includes(refusal.says))
    throw new Error(`${name} did not refuse an off-contract reply: ${bad.status} ${bad.text}`);
}
