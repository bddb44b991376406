import type { JSX } from 'preact';
import type { ClientList, ClientReport } from '../../admin/clients.ts';
import { cost, count, counted, dayAndClock, NONE, percent } from './format.ts';
import { useLoad } from './load.ts';
import { PageHead, Table } from './parts/layout.tsx';
import { Badge } from './parts/marks.tsx';
import { Loaded } from './parts/states.tsx';

const amountOf = (value: number): string => (value === 0 ? '0' : cost(value));

function Budget({ budget }: ClientReport): JSX.Element | string {
  if (!budget) return NONE;
  const { spent, amount, per, resetsAt } = budget;
  return (
    <>
      {amountOf(spent)} of {amountOf(amount)} per {per} {spent >= amount && <Badge label={['Spent', 'bad']} />}
      <span class="note">Resets {dayAndClock(resetsAt)}</span>
    </>
  );
}

export function ClientsPage(): JSX.Element {
  const load = useLoad<ClientList>('admin/clients', { everyMs: 5000 });
  return (
    <>
      <PageHead title="Clients" about="Each client's requests in the last 24 hours, its spend and its limits." />
      <section class="card">
        <Loaded load={load}>
          {({ items }) => (
            <Table
              rows={items}
              keyOf={({ client }) => client}
              columns={{
                Client: ({ client, routes, rpm }) => (
                  <>
                    <span class="name">{client}</span>
                    <span class="note">
                      {routes?.join(', ') ?? 'Every route'}
                      {rpm && ` · ${count(rpm)} a minute`}
                    </span>
                  </>
                ),
                Delivered: ({ lastDay }) => count(lastDay.delivered),
                Held: ({ lastDay: { delivered, held, refused } }) => (
                  <>
                    {count(held)}
                    {held > 0 && <span class="note">{percent(held, delivered + held + refused)}</span>}
                  </>
                ),
                Refused: ({ lastDay }) => count(lastDay.refused),
                Cost: ({ lastDay }) => (
                  <>
                    {cost(lastDay.cost)}
                    {lastDay.estimatedCalls > 0 && (
                      <span class="note">{counted(lastDay.estimatedCalls, 'call')} estimated</span>
                    )}
                  </>
                ),
                'Cost, 14 days': ({ lastTwoWeeks }) => cost(lastTwoWeeks.cost),
                Budget: (item) => <Budget {...item} />,
              }}
            />
          )}
        </Loaded>
      </section>
    </>
  );
}
