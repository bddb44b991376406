import type { Recall } from '../../models/recall.ts';
import { describePeriod } from '../../models/recall-period.ts';
import { type Exit, GOOD } from '../exit.ts';
import { commandLine, type RemoteOptions } from '../options.ts';
import { count, utc, when } from '../output/format.ts';
import { aside, out, present, styled } from '../output/terminal.ts';
import { connect, path } from '../remote.ts';

type Options = RemoteOptions & { halt?: string; ref?: string };

const CUT_SHORT = "This list is incomplete: the ledger's cap (limits.ledger) has dropped its oldest deliveries.";

function periodOf({ since, halt }: Recall): string {
  if (!halt) return since ? `since its last clean run, ${when(since)}` : 'and has no clean run on record';
  return describePeriod(halt, since, utc);
}

function showChanges({ changes, items }: Recall): void {
  if (changes.length === 0) return;
  out.heading(`${count(changes.length, 'change')} to review again`);
  out.table(
    ['FIRST DELIVERED', 'CLIENT', 'ANSWERS', 'REF'],
    changes.map(({ firstAt, client, deliveries, ref }) => [utc(firstAt), client, `${deliveries}`, ref]),
  );
  const unnamed = items.filter(({ ref }) => ref === undefined).length;
  if (unnamed > 0) out.say(`${count(unnamed, 'more answer')} had no ref.`);
  out.line();
}

function showRecall(options: Options, model: string, list: Recall): void {
  const { items, halt, halts } = list;
  const rows = items.map((item) => [
    utc(item.at),
    item.requestId,
    item.client,
    item.route,
    item.severity ?? '-',
    item.path ?? '-',
  ]);
  if (rows.length > 0) {
    out.table(['DELIVERED', 'REQUEST', 'CLIENT', 'ROUTE', 'SEVERITY', 'PATH'], rows);
    if (list.changes.length === 0) out.line();
  }
  showChanges(list);
  const matching = options.ref === undefined ? '' : ' with such a ref';
  out.say(`${model} delivered ${count(items.length, 'answer')}${matching} ${periodOf(list)}.`);
  if (halt?.promotedAt)
    out.say(`It was promoted ${when(halt.promotedAt)}. What it delivered since is not in this list.`);
  for (const other of halts.filter(({ id }) => id !== halt?.id)) {
    out.say(`Its ${other.route ? 'suspension' : 'halt'} of ${utc(other.at)} has its own list:`);
    out.command(commandLine(options, 'recall', model, '--halt', other.id));
  }
}

export async function recall(model: string, options: Options): Promise<Exit> {
  const query = { halt: options.halt, ref: options.ref };
  const list = await (await connect(options)).admin<Recall>(path`/models/${model}/recall`, { query });
  present(options, list, (data) => showRecall(options, model, data));
  if (list.truncated) aside.say(styled('yellow', CUT_SHORT));
  return GOOD;
}
