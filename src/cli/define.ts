import { type Command, Option } from 'commander';
import type { Exit } from './exit.ts';

/** A subcommand, with `--json` and the examples that end its help. */
export function define(
  parent: Command,
  usage: string,
  summary: string,
  examples: string[],
  isDefault = false,
): Command {
  return withExamples(parent.command(usage, { isDefault }), examples)
    .description(summary)
    .addOption(new Option('--json', 'print data for a script').helpGroup('Common options:'));
}

export function withExamples(command: Command, examples: string[]): Command {
  const title = examples.length > 1 ? 'Examples' : 'Example';
  return command.addHelpText(
    'after',
    `\n${title}:\n${examples.map((example) => `  canarygate ${example}`).join('\n')}`,
  );
}

export function configured(command: Command): Command {
  const option = new Option(
    '-c, --config <file>',
    'the configuration (default: canarygate.yaml, else the environment)',
  );
  return command.addOption(option.helpGroup('Common options:'));
}

/** For a command that talks to a running gateway. */
export function remote(command: Command): Command {
  const url = new Option('--url <url>', "the gateway (default: CANARYGATE_URL, else the configuration's address)");
  const admin = new Option('--as <name>', 'which of auth.admins to act as (default: ADMIN_TOKEN, else the only one)');
  const local = new Option('--local', "use the configuration's store, with no gateway").conflicts(['url', 'remote']);
  configured(command);
  for (const option of [url, local, admin]) command.addOption(option.helpGroup('Common options:'));
  return command;
}

/** An action that loads its module only when it is run, so that help and the other commands start fast. */
export function lazily<Module, Args extends unknown[]>(
  load: () => Promise<Module>,
  pick: (module: Module) => (...args: Args) => Promise<Exit>,
): (...args: Args) => Promise<void> {
  return async (...args) => {
    process.exitCode = await pick(await load())(...args);
  };
}
