import type { Recall } from '../registry/ledger.ts';
import { type Exit, GOOD } from './exit.ts';
import type { RemoteOptions } from './options.ts';
import { connect, path } from './remote.ts';
import { aside, out, present, styled } from './terminal.ts';
import { count, utc, when } from './words.ts';

const CUT_SHORT = "This list is incomplete: the ledger's cap (limits.ledger) has dropped its oldest deliveries.";

function showRecall(model: string, { since, items }: Recall): void {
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
  const period = since ? `since its last clean run, ${when(since)}` : 'and has had no clean run';
  out.say(`${model} delivered ${count(items.length, 'answer')} ${period}.`);
}

export async function recall(model: string, options: RemoteOptions): Promise<Exit> {
  const list = await (await connect(options)).admin<Recall>(path`/models/${model}/recall`);
  present(options, list, (data) => showRecall(model, data));
  if (list.truncated) aside.say(styled('yellow', CUT_SHORT));
  return GOOD;
}
