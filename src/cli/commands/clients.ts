import type { ClientList, ClientReport } from '../../admin/clients.ts';
import { type Exit, GOOD } from '../exit.ts';
import type { RemoteOptions } from '../options.ts';
import { count, utc } from '../output/format.ts';
import { out, present, type Span, styled } from '../output/terminal.ts';
import { connect } from '../remote.ts';

const money = (value: number): string =>
  value.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: value < 1 ? 4 : 2 });

function budgetSpan({ budget }: ClientReport): Span {
  if (!budget) return '-';
  const { spent, amount, per, resetsAt } = budget;
  const words = `${money(spent)} of ${money(amount)} per ${per}, until ${utc(resetsAt)}`;
  return spent >= amount ? styled('red', `spent: ${words}`) : words;
}

function showClients({ items }: ClientList): void {
  const rows = items.map((item) => {
    const { client, routes, rpm, lastDay, lastTwoWeeks } = item;
    const counts = [lastDay.delivered, lastDay.held, lastDay.refused].map((each) => each.toLocaleString('en'));
    const limits = [routes?.join(',') ?? 'all', `${rpm ?? '-'}`, budgetSpan(item)];
    return [client, ...counts, money(lastDay.cost), money(lastTwoWeeks.cost), ...limits];
  });
  out.table(['CLIENT', 'DELIVERED', 'HELD', 'REFUSED', 'COST', '14 DAYS', 'ROUTES', 'RPM', 'BUDGET'], rows);
  out.line();
  const estimated = items.reduce((sum, { lastDay }) => sum + lastDay.estimatedCalls, 0);
  const note = estimated > 0 ? ` It has an estimate for ${count(estimated, 'call')} that reported no tokens.` : '';
  out.say(`Requests and COST are of the last 24 hours. Cost is in the currency of the models' prices.${note}`);
}

export async function clients(options: RemoteOptions): Promise<Exit> {
  present(options, await (await connect(options)).admin<ClientList>('/clients'), showClients);
  return GOOD;
}
