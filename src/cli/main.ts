#!/usr/bin/env node
import { CommanderError } from 'commander';
import { ConfigError } from '../config/error.ts';
import { StoreUnavailable } from '../store/store.ts';
import { CannotRun, COULD_NOT_RUN, type Exit, GOOD } from './exit.ts';
import { escapeControlChars } from './output/escape.ts';
import { buildProgram } from './program.ts';

async function report(error: unknown, json: boolean): Promise<Exit> {
  // Commander has printed its help or its complaint already.
  if (error instanceof CommanderError) return error.exitCode === 0 ? GOOD : COULD_NOT_RUN;
  const { aside, out, styled } = await import('./output/terminal.ts');
  if (error instanceof CannotRun) {
    aside.say(styled('red', error.message));
    if (json && error.data) out.json(error.data, 2);
    return error.exit;
  }
  const known = error instanceof ConfigError || error instanceof StoreUnavailable;
  for (const line of (known ? error.message : unexpected(error)).split('\n')) aside.say(styled('red', line));
  return COULD_NOT_RUN;
}

const unexpected = (error: unknown): string => `canarygate failed unexpectedly: ${(error as Error)?.stack ?? error}`;

/** Node's own exit code for this is 1, which a script would take for a verdict. */
function crash(error: unknown): never {
  console.error(unexpected(error).split('\n').map(escapeControlChars).join('\n'));
  process.exit(COULD_NOT_RUN);
}

for (const stream of [process.stdout, process.stderr]) {
  // A reader that has seen enough, such as `head`, changes no verdict. A full disk is a failure.
  stream.on('error', (error: NodeJS.ErrnoException) => error.code === 'EPIPE' || crash(error));
}

let json = false;
const program = buildProgram().hook('preAction', (_program, command) => {
  json = command.opts().json === true;
  // The gateway has a handler of its own, which lets the requests under way finish.
  if (command.name() !== 'serve') process.on('uncaughtException', crash);
});
await program.parseAsync().catch(async (error: unknown) => {
  process.exitCode = await report(error, json);
});
