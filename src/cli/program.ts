import { Command, Option } from 'commander';
import { VERSION } from '../app/version.ts';
import { JOBS } from '../config/jobs.ts';
import { configured, define, lazily, remote, withExamples } from './define.ts';
import { defineFixtures } from './define-fixtures.ts';
import { defineQueue } from './define-queue.ts';
import type { RemoteOptions } from './options.ts';

function defineSetUp(program: Command): void {
  program.commandsGroup('Set up and run:');
  define(program, 'demo', 'tour a gateway with simulated models; needs no key', ['demo', 'demo --port 9000'])
    .option('--port <port>', 'the port to listen on; 0 takes a free one (default: PORT, else 8080 or a free one)')
    .action(
      lazily(
        () => import('./commands/demo.ts'),
        ({ demo }) => demo,
      ),
    );
  configured(define(program, 'init', 'write a commented canarygate.yaml', ['init --preset pr-agent']))
    .option('--preset [name]', "a known bot's contract, or request (default: review); with no name, list them")
    .option('--force', 'replace the file if it exists')
    .action(
      lazily(
        () => import('./commands/init.ts'),
        ({ init }) => init,
      ),
    );
  configured(
    define(program, 'check', 'check the configuration, contracts and fixtures', ['check --providers --alerts']),
  )
    .option('--providers', "also call each model, and try the shipped floors under a route's own prompt")
    .option('--alerts', 'also send a test alert to each receiver')
    .option('--store', 'also open the store, and check that it keeps its data')
    .action(
      lazily(
        () => import('./commands/check.ts'),
        ({ check }) => check,
      ),
    );
  configured(define(program, 'serve', 'run the gateway', ['serve --config /etc/canarygate.yaml'])).action(
    lazily(
      () => import('./commands/serve.ts'),
      ({ serve }) => serve,
    ),
  );
}

function withRunOptions(command: Command): Command {
  const collect = (name: string, names: string[] = []): string[] => [...names, name];
  return command
    .option('-m, --model <name>', 'only this model; may be repeated', collect)
    .addOption(
      new Option('--cassette <file>', 'record replies in this file, and replay them').conflicts(['remote', 'url']),
    );
}

function defineRuns(program: Command): void {
  program.commandsGroup('Test the models (no server needed):');
  const canaryExamples = ['canary >> canary.jsonl', 'canary --remote --model model-a', 'canary --dry-run --repeat 10'];
  withRunOptions(
    remote(define(program, 'canary', 'ask every fixture once; exit 1 if a model is halted', canaryExamples)),
  )
    .option('--remote', 'have the running gateway make the run (--url implies it)')
    .addOption(
      new Option('--dry-run', 'change no standing, and show miss rates; exit 1 on a miss').conflicts('cassette'),
    )
    .option('--repeat <n>', 'with --dry-run, ask each fixture this many times (default: 1)')
    .action(
      lazily(
        () => import('./commands/canary.ts'),
        ({ canary }) => canary,
      ),
    );
  withRunOptions(
    configured(
      define(program, 'probe', 'show which jobs each model may do', ['probe --require extraction && ./batch']),
    ),
  )
    .addOption(new Option('--require <job>', 'exit 1 unless some model may do this job').choices(JOBS))
    .action(
      lazily(
        () => import('./commands/probe.ts'),
        ({ probe }) => probe,
      ),
    );
}

function defineGuard(program: Command): void {
  program.commandsGroup('In CI:');
  const examples = ['guard --route review --ref "$PR_URL@$COMMIT" -- codex review --base main'];
  configured(define(program, 'guard <bot...>', 'run a bot; exit 1 unless all its requests were answered', examples))
    .requiredOption('--route <name>', "the bot's route; the client key is in CANARYGATE_KEY")
    .option('--ref <text>', "a name for the work, such as a pull request's URL and commit")
    .option('--url <url>', "the gateway (default: CANARYGATE_URL, else the configuration's address)")
    .passThroughOptions()
    .action(async (bot: string[], options: RemoteOptions & { route: string }) => {
      process.exitCode = await (await import('./commands/guard.ts')).guard(bot, options);
    });
}

function defineStanding(program: Command): void {
  program.commandsGroup('Operate a running gateway (or, with --local, its store):');
  remote(
    define(program, 'state [model]', "show every model's standing, or one model's evidence", [
      'state',
      'state model-a',
    ]),
  ).action(async (model: string | undefined, options: RemoteOptions) => {
    process.exitCode = await (model === undefined
      ? (await import('./commands/state.ts')).state(options)
      : (await import('./commands/evidence.ts')).stateOfModel(model, options));
  });
  remote(
    define(program, 'report <route>', 'show what enforcing would have done, and how shadow models compare', [
      'report review',
      'report review --since 1d --examples',
    ]),
  )
    .option('--since <period>', 'hours or days, up to 14d (default: 7d)')
    .option('--examples', 'show every recent example')
    .action(
      lazily(
        () => import('./commands/report.ts'),
        ({ report }) => report,
      ),
    );
  remote(
    define(program, 'promote <model>', 'give a halted or suspended model traffic again', [
      'promote model-a --reason "The provider rolled back"',
    ]),
  )
    .requiredOption('--reason <text>', 'why, for the audit log')
    .option('--force', 'even if the evidence does not back it')
    .option('--relearn', 'take how it answers from now on as its usual')
    .action(
      lazily(
        () => import('./commands/standing.ts'),
        ({ promote }) => promote,
      ),
    );
  remote(
    define(program, 'halt <model>', 'stop a model until a person promotes it', [
      'halt model-a --reason "It passed an injection"',
    ]),
  )
    .requiredOption('--reason <text>', 'why, for the audit log')
    .action(
      lazily(
        () => import('./commands/standing.ts'),
        ({ halt }) => halt,
      ),
    );
  remote(
    define(program, 'recall <model>', 'list what a model delivered between its last clean run and its halt', [
      'recall model-a',
    ])
      .option('--halt <id>', 'the list of an earlier halt; without it, the ids are printed')
      .option('--ref <text>', 'only deliveries whose ref holds this text'),
  ).action(
    lazily(
      () => import('./commands/recall.ts'),
      ({ recall }) => recall,
    ),
  );
  remote(define(program, 'clients', "show each client's spend, holds and limits", ['clients'])).action(
    lazily(
      () => import('./commands/clients.ts'),
      ({ clients }) => clients,
    ),
  );
}

/** It throws where commander would exit, since exiting can cut piped output short. */
export function buildProgram(): Command {
  const program = new Command('canarygate')
    .description('A gateway for model APIs that checks every reply, and halts models that drift.')
    .version(VERSION, '-V, --version', 'print the version')
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError('Add --help for the options and an example.');
  defineSetUp(program);
  defineRuns(program);
  defineGuard(program);
  defineStanding(program);
  defineQueue(program);
  defineFixtures(program);
  return withExamples(program.helpCommand(false), ['demo', 'state --help']).addHelpText(
    'after',
    '\nExit codes: 0 good, 1 a bad verdict, 2 could not run.',
  );
}
