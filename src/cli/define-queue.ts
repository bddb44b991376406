import { type Command, Option } from 'commander';
import type { HoldReason, ItemStatus } from '../queue/item.ts';
import { define, lazily, remote, withExamples } from './define.ts';

// Spelled out, so that help loads no schema. `satisfies` keeps them in step with the queue's own.
const REASONS = Object.keys({
  violation: 0,
  refusal: 0,
  rejected: 0,
  no_eligible_model: 0,
  unreachable: 0,
  client_gone: 0,
} satisfies Record<HoldReason, 0>);
const STATUSES = Object.keys({ open: 0, resolved: 0, dismissed: 0 } satisfies Record<ItemStatus, 0>);

function filtered(command: Command): Command {
  return command
    .option('--route <name>', 'only items of this route')
    .option('--ref <text>', 'only items whose ref holds this text')
    .addOption(new Option('--reason <reason>', 'only items held for this reason').choices(REASONS));
}

export function defineQueue(program: Command): void {
  const queue = withExamples(program.command('queue'), ['queue', 'queue retry --all --reason unreachable']).description(
    'work the manual queue of held requests',
  );
  filtered(
    remote(
      define(queue, 'list', 'list items, open ones oldest first (the default)', ['queue list --fail-if-open'], true),
    ),
  )
    .addOption(new Option('--status <status>', 'only items with this status, not open ones').choices(STATUSES))
    .option('--limit <count>', 'items on a page, up to 500 (default: 50)')
    .option('--cursor <id>', 'start after this item')
    .addOption(new Option('--all', 'every page').conflicts(['limit', 'cursor']))
    .option('--fail-if-open', 'exit 1 if any item is open')
    .action(
      lazily(
        () => import('./commands/queue-list.ts'),
        ({ list }) => list,
      ),
    );
  remote(define(queue, 'show <id>', "show an item's request, replies and violations", ['queue show ID'])).action(
    lazily(
      () => import('./commands/queue-show.ts'),
      ({ show }) => show,
    ),
  );
  const answer = '{"severity":"high","path":"db.js","reason":"SQL injection by id"}';
  remote(
    define(queue, 'resolve <id>', 'answer an item yourself', [
      `queue resolve ID --answer '${answer}'`,
      'queue resolve ID --file answer.json --fixture',
    ]),
  )
    .addOption(new Option('--answer <text>', "the answer, which must pass the route's contract").conflicts('file'))
    .option('--file <file>', 'read the answer from a file, or from stdin with -')
    .option('--fixture', 'also make it an advisory fixture')
    .action(
      lazily(
        () => import('./commands/queue-close.ts'),
        ({ resolve }) => resolve,
      ),
    );

  const inBulk = (action: 'retry' | 'dismiss', summary: string, example: string): Command =>
    filtered(remote(define(queue, `${action} [ids...]`, summary, [`queue ${action} ID`, `queue ${action} ${example}`])))
      .option('--all', 'every open item that the filters match')
      .action(
        lazily(
          () => import('./commands/queue-close.ts'),
          ({ closeMany }) => closeMany.bind(undefined, action),
        ),
      );
  inBulk('retry', 'send items through their route again', '--all --reason unreachable');
  inBulk('dismiss', 'close items with no answer', '--all --route staging --note "Test traffic"').option(
    '--note <text>',
    'why, for the audit log',
  );
}
