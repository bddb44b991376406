import type { Recall } from '../../models/recall.ts';
import { type Exit, GOOD } from '../exit.ts';
import { commandLine, type RemoteOptions } from '../options.ts';
import { count, utc, when } from '../output/format.ts';
import { aside, out, present, styled } from '../output/terminal.ts';
import { connect, path } from '../remote.ts';

const CUT_SHORT = "This list is incomplete: the ledger's cap (limits.ledger) has dropped its oldest deliveries.";

function periodOf({ since, halt }: Recall): string {
  if (!halt) return since ? `since its last clean run, ${when(since)}` : 'and has no clean run on record';
  const end = `its halt of ${utc(halt.at)}`;
  return since
    ? `between its clean run of ${utc(since)} and ${end}`
    : `before ${end}, with no clean run on record before that`;
}

function showRecall(options: RemoteOptions, model: string, list: Recall): void {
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
    out.line();
  }
  out.say(`${model} delivered ${count(items.length, 'answer')} ${periodOf(list)}.`);
  if (halt?.promotedAt)
    out.say(`It was promoted ${when(halt.promotedAt)}. What it delivered since is not in this list.`);
  for (const other of halts.filter(({ id }) => id !== halt?.id)) {
    out.say(`Its halt of ${utc(other.at)} has its own list:`);
    out.command(commandLine(options, 'recall', model, '--halt', other.id));
  }
}

export async function recall(model: string, options: RemoteOptions & { halt?: string }): Promise<Exit> {
  const query = options.halt === undefined ? '' : `?${new URLSearchParams({ halt: options.halt })}`;
  const list = await (await connect(options)).admin<Recall>(path`/models/${model}/recall` + query);
  present(options, list, (data) => showRecall(options, model, data));
  if (list.truncated) aside.say(styled('yellow', CUT_SHORT));
  return GOOD;
}
