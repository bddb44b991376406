import { type Command, Option } from 'commander';
import { define, lazily, remote, withExamples } from './define.ts';

export function defineFixtures(program: Command): void {
  const load = (): Promise<typeof import('./commands/fixtures.ts')> => import('./commands/fixtures.ts');
  const capture = 'fixtures capture --route review --floor high --containing "planted-sqli"';
  const fixtures = withExamples(program.command('fixtures'), ['fixtures', capture]).description(
    'add fixtures from real requests, and confirm them',
  );
  remote(
    define(fixtures, 'list', 'list added fixtures and waiting captures (the default)', ['fixtures list'], true),
  ).action(lazily(load, ({ list }) => list));
  remote(define(fixtures, 'show <id>', 'show how the models fare on an added fixture', ['fixtures show ID'])).action(
    lazily(load, ({ show }) => show),
  );
  remote(define(fixtures, 'capture', 'turn the next matching request into an advisory fixture', [capture]))
    .requiredOption('--route <name>', 'the route to watch')
    .requiredOption('--containing <text>', 'text that the request holds')
    .option('--floor <severity>', 'the least severity that a sound reply gives it')
    .option('--expect <json>', 'values by JSON pointer, such as {"/label":"billing"}')
    .action(lazily(load, (module) => module.capture));
  remote(define(fixtures, 'confirm <id>', 'let an added fixture strike and halt', ['fixtures confirm ID'])).action(
    lazily(load, ({ confirm }) => confirm),
  );
  remote(
    define(fixtures, 'remove <id>', 'remove an added fixture or a waiting capture', ['fixtures remove ID']),
  ).action(lazily(load, ({ remove }) => remove));
  remote(
    define(fixtures, 'export', 'print added fixtures as a fixtures file; advisory ones stay advisory', [
      'fixtures export --status confirmed > fixtures.json',
    ]),
  )
    .option('--route <name>', 'only those of this route')
    .addOption(new Option('--status <status>', 'only those with this status').choices(['advisory', 'confirmed']))
    .action(lazily(load, ({ exportAll }) => exportAll));
}
