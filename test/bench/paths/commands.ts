import { freePort } from '../../support/redis.ts';
import type { Bench } from '../bench.ts';
import { type Canarygate, THREE_MODELS } from '../canarygate.ts';
import { cpuMicros, endedCpuMicros, type Launch } from '../processes.ts';
import type { Path, Trial } from './pair.ts';
import { TENFOLD, usualAndTenfold } from './tenfold.ts';

const MODEL = THREE_MODELS[0]!;
const REASON = ['--reason', 'Timing this command.'];
const HALT = ['halt', MODEL, ...REASON];
const PROMOTE = ['promote', MODEL, ...REASON, '--force'];

/** One run of a command that must end with this exit code. */
export const commanding =
  (gateway: Canarygate, args: string[], launch?: Partial<Launch>, expected = 0): Trial =>
  async () => {
    const [cpuBefore, startedAt] = [endedCpuMicros(), performance.now()];
    const running = gateway.command(args, launch);
    const code = await running.exited;
    if (code !== expected) throw new Error(`canarygate ${args.join(' ')} exited with ${code}:\n${running.output()}`);
    return { cpuMicros: endedCpuMicros() - cpuBefore, elapsedMicros: (performance.now() - startedAt) * 1000 };
  };

/** Halts a model and promotes it again, and gives the cost of one of the two. */
const haltAndPromote =
  (gateway: Canarygate, timed: string[]): Trial =>
  async (seconds) => {
    const halt = await commanding(gateway, HALT)(seconds);
    const promote = await commanding(gateway, PROMOTE)(seconds);
    return timed === HALT ? halt : promote;
  };

const touring =
  ({ machine, later }: Bench, gateway: Canarygate): Trial =>
  async () => {
    const launch = { cwd: machine.folder('demo'), env: { PORT: String(await freePort()) } };
    const startedAt = performance.now();
    const running = gateway.command(['demo'], launch);
    later(running.stop);
    await running.until('the demo is up', async () => running.output().includes('The demo is up'));
    const cost = { cpuMicros: cpuMicros(running.pid), elapsedMicros: (performance.now() - startedAt) * 1000 };
    await running.stop();
    return cost;
  };

/** Each command but `serve`, which is the `startup` path. */
export const cli: Path = async function* (bench) {
  const gateways = await usualAndTenfold(bench);
  const usual = gateways[0]!;
  const alone = (what: string, trial: Trial) => ({ what, cases: '', growth: 1, trials: [trial] });
  yield alone('`--help`', commanding(usual, ['--help']));
  yield alone('`init`', (seconds) => commanding(usual, ['init'], { cwd: bench.machine.folder('init') })(seconds));
  yield alone('`demo`, to the end of its tour', touring(bench, usual));
  for (const command of [
    'check',
    'state',
    'queue list',
    `recall ${MODEL}`,
    'fixtures list',
    'report review',
    'clients',
    'probe',
    'canary',
    'canary --dry-run',
  ]) {
    const trials = gateways.map((gateway) => commanding(gateway, command.split(' ')));
    // The tenfold config has 19 times the questions: 3 models with 150 fixtures, and 27 with 15.
    yield { what: `\`${command}\``, ...TENFOLD, ...(command.startsWith('canary') && { growth: 19 }), trials };
  }
  for (const args of [HALT, PROMOTE])
    yield { what: `\`${args[0]}\``, ...TENFOLD, trials: gateways.map((gateway) => haltAndPromote(gateway, args)) };
};
