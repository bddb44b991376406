import { rmSync } from 'node:fs';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { needProgram } from '../support/programs.ts';
import { capacity } from './capacity.ts';
import { check, RULES } from './check.ts';
import { coverageOf, gapsIn } from './coverage.ts';
import { type History, now } from './history.ts';
import { runFaults, withoutReleaseCheck } from './run.ts';
import { scale } from './scale.ts';
import { HARD_SCENES, PLAIN_SCENES, SUSPENSION_SCENES } from './scenes.ts';
import { soak } from './soak.ts';

function whole(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

const program = new Command('npm run faults --')
  .addArgument(new Argument('[what]').choices(['suite', 'capacity', 'soak', 'scale']).default('suite'))
  .option('--build <folder>', 'the compiled gateway', 'dist')
  .option('--seed <n>', 'for the order of scenes, their victims and the mix of replies', whole, 1)
  .option('--requests <n>', 'the suite goes on until this many are answered', whole, 100_000)
  .option('--scene <text>', 'play only the scenes with this in their name')
  .option('--without-release-check', 'run the suite on a copy of the build with that check off; it must fail')
  .option('--minutes <n>', 'the length of the soak', whole, 10)
  .parse();
const options = program.opts();

async function suite(build: string): Promise<boolean> {
  const { seed, requests, scene = '' } = options;
  const scenes = Object.entries({ ...PLAIN_SCENES, ...HARD_SCENES, ...SUSPENSION_SCENES }).filter(([name]) =>
    name.includes(scene),
  );
  if (scenes.length === 0) program.error(`No scene has "${scene}" in its name.`);
  const answered = ({ answers }: History) => answers.filter(({ kind }) => kind !== 'disconnected').length;
  const history = await runFaults({
    build,
    seed,
    load: { clients: 16, restMs: 0 },
    scenes: Object.fromEntries(scenes),
    enough: (soFar) => answered(soFar) >= requests,
    onScene: (name, stage) => console.log(`${now().toFixed(0)} ms, ${answered(stage.history)} answered: ${name}`),
  });
  console.table(coverageOf(history));
  const broken = check(history);
  for (const rule of Object.keys(RULES)) {
    const breaches = broken[rule];
    console.log(breaches ? `BROKEN ${breaches.length} times: ${rule}` : `held: ${rule}`);
    for (const breach of breaches?.slice(0, 5) ?? []) console.log(`    ${breach}`);
  }
  const gaps = scene
    ? []
    : gapsIn(
        history,
        scenes.map(([name]) => name),
        requests,
      );
  for (const gap of gaps) console.log(`NOT EXERCISED: ${gap}`);
  return Object.keys(broken).length + gaps.length === 0;
}

needProgram('redis-server', { apt: 'redis-server', brew: 'redis' });
// Leaving by `exit` is what ends the processes that this one started.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(2));
const build = options.withoutReleaseCheck ? withoutReleaseCheck(options.build) : options.build;
if (options.withoutReleaseCheck) process.on('exit', () => rmSync(build, { recursive: true }));

const commands = { suite, capacity, scale, soak: () => soak(build, options.seed, options.minutes) };
const passed = await commands[program.processedArgs[0] as keyof typeof commands](build);
console.log(`${passed ? 'Passed' : 'FAILED'} in ${(now() / 1000).toFixed(0)} s.`);
process.exit(passed ? 0 : 1);
