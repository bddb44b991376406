import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { withBench } from './bench.ts';
import { compare } from './compare.ts';
import { prepareMachine } from './machine.ts';
import { startMock } from './mock.ts';
import { readOptions, USAGE } from './options.ts';
import { timePaths } from './paths/index.ts';
import { compareTurns } from './turns.ts';

async function main() {
  const options = readOptions(process.argv.slice(2));
  if (options.suite === 'help') return USAGE;
  if (!existsSync(join(options.build, 'cli/main.js')))
    throw new Error(`${options.build} holds no build of canarygate. Run \`npm run build\`.`);
  const machine = prepareMachine();
  const mock = await startMock(machine);
  const report = await withBench(
    { options, machine, mock },
    { compare, turns: compareTurns, paths: timePaths }[options.suite],
  );
  await mock.stop();
  const profiled = options.profile ? `\n\nThe profiler slowed canarygate. Its profiles are in ${options.profile}.` : '';
  return `${machine.description}\n\n${report}${profiled}`;
}

try {
  console.log(await main());
} catch (error) {
  console.error((error as Error).message);
  // Exiting is what ends the programs that are still running.
  process.exit(1);
}
