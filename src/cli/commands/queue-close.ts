import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import type { ItemDetail } from '../../admin/item-view.ts';
import type { BulkReport } from '../../http/admin-queue.ts';
import { BAD_VERDICT, CannotRun, type Exit, GOOD } from '../exit.ts';
import { commandLine, type RemoteOptions } from '../options.ts';
import { count } from '../output/format.ts';
import { aside, out, present, styled } from '../output/terminal.ts';
import { connect, path } from '../remote.ts';
import { everyItem, type Filter } from './queue-list.ts';

/** Small enough for progress to move while models are being asked. */
const BATCH = { retry: 20, dismiss: 500 };
const DONE = { retry: 'Resolved', dismiss: 'Dismissed' };

type Resolving = RemoteOptions & { answer?: string; file?: string; fixture?: boolean };

/** As text, so that the gateway judges what was written: parsing it here would hide a duplicate key. */
async function answerOf({ answer, file }: Resolving): Promise<string> {
  if (answer !== undefined) return answer;
  if (file === undefined) throw new CannotRun('Give the answer with --answer TEXT or --file FILE.');
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(
      await (file === '-' ? buffer(process.stdin) : readFile(file)),
    );
  } catch (error) {
    throw new CannotRun(`The answer cannot be read: ${(error as Error).message}`);
  }
}

export async function resolve(id: string, options: Resolving): Promise<Exit> {
  const body = { answer: await answerOf(options), fixture: options.fixture };
  const item = await (await connect(options)).admin<ItemDetail>(path`/queue/${id}/resolve`, { method: 'POST', body });
  present(options, item, ({ fixture }) => {
    out.say(`Resolved ${id}. The same request now gets this answer, so run the bot again.`);
    if (!fixture) return;
    out.say('It is also a fixture, which cannot strike or halt until it is confirmed:');
    out.command(commandLine(options, 'fixtures', 'confirm', fixture));
  });
  return GOOD;
}

export async function closeMany(
  action: 'retry' | 'dismiss',
  named: string[],
  options: RemoteOptions & Filter & { all?: boolean; note?: string },
): Promise<Exit> {
  if (options.all ? named.length > 0 : named.length === 0)
    throw new CannotRun('Give either the ids of items, or --all.');
  if (!options.all && (options.route || options.reason || options.ref))
    throw new CannotRun('--route, --reason and --ref narrow --all, not ids.');
  const remote = await connect(options);
  const ids = options.all ? (await everyItem(remote, options)).items.map(({ id }) => id) : [...new Set(named)];

  const results: BulkReport['results'] = [];
  for (let at = 0; at < ids.length; at += BATCH[action]) {
    aside.status([[`${at} of ${ids.length}…`]]);
    const body = { action, ids: ids.slice(at, at + BATCH[action]), reason: options.note };
    results.push(...(await remote.admin<BulkReport>('/queue/bulk', { method: 'POST', body, patient: true })).results);
  }
  aside.status([]);
  const left = results.filter(({ done }) => !done);
  present(options, { results }, () => {
    for (const { message = '' } of left) out.say(styled('yellow', message));
    out.say(`${DONE[action]} ${ids.length - left.length} of ${count(ids.length, 'item')}.`);
  });
  return left.length > 0 ? BAD_VERDICT : GOOD;
}
