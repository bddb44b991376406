import type { JSX } from 'preact';
import type { State } from '../../../admin/state-schema.ts';
import type { AuditPage } from '../../../http/admin-audit.ts';
import type { Traffic } from '../../../usage/traffic.ts';
import { may } from '../api.ts';
import { AuditTable } from '../audit.tsx';
import { cost, count, percent, visible } from '../format.ts';
import { useLoad } from '../load.ts';
import { DryRunCard } from '../model/dry-run.tsx';
import { RunNow } from '../model/run-now.tsx';
import { Card, Figures, PageHead } from '../parts/layout.tsx';
import { Callout, Loaded } from '../parts/states.tsx';
import { linkTo } from '../place.ts';
import { ProbeMatrix } from './probes.tsx';
import { holdRate, RouteCard } from './route.tsx';

/** The share of its cap at which the queue's fill is worth showing. */
const FILL_SHOWN = 0.1;

function Concerns({ state: { status, reasons, models, store } }: { state: State }): JSX.Element {
  const names = Object.keys(models);
  return (
    <>
      {reasons.map((reason) => {
        const name = names.find((each) => reason.startsWith(`${each} is `));
        const grave = status === 'down' || !name || models[name]?.halted;
        return (
          <Callout key={reason} tone={grave ? 'bad' : 'warn'}>
            <div class="row spread">
              <span>{visible(reason)}</span>
              {name && <a href={linkTo('models', name)}>See the evidence</a>}
            </div>
          </Callout>
        );
      })}
      {store.warnings.map((warning) => (
        <Callout key={warning} tone="warn">
          <strong>Store:</strong> {warning}
        </Callout>
      ))}
    </>
  );
}

function Totals({ state: { models, routes, queue } }: { state: State }): JSX.Element {
  const all = Object.values(models);
  const sum = (of: (traffic: Traffic) => number): number =>
    all.reduce((total, { traffic }) => total + of(traffic.lastDay), 0);
  return (
    <Figures
      figures={{
        'Active models': `${all.filter(({ status }) => status === 'active').length} of ${all.length}`,
        'In the queue': (
          <>
            {may('reviewer') ? <a href={linkTo('queue')}>{count(queue.open)}</a> : count(queue.open)}
            {queue.fill >= FILL_SHOWN && <small> {percent(queue.fill, 1)} full</small>}
          </>
        ),
        'Delivered, 24 h': count(sum((day) => day.delivered)),
        'Hold rate, 24 h': holdRate(Object.values(routes)),
        'Live cost, 24 h': cost(sum((day) => day.live.cost)),
        'Canary cost, 24 h': cost(sum((day) => day.canary.cost)),
      }}
    />
  );
}

function Lately(): JSX.Element {
  const log = useLoad<AuditPage>('admin/audit?limit=5', { everyMs: 4000 });
  return (
    <Card title="Lately" tools={<a href={linkTo('audit')}>The whole log</a>}>
      <Loaded load={log}>{({ items }) => <AuditTable items={items} />}</Loaded>
    </Card>
  );
}

export function Overview({ state }: { state: State }): JSX.Element {
  const up = state.status !== 'down';
  return (
    <>
      <PageHead title="Overview" about={`On ${state.store.kind === 'redis' ? 'Redis' : 'the embedded store'}.`}>
        {up && <RunNow>Run the canary on all</RunNow>}
      </PageHead>
      <Concerns state={state} />
      {up && (
        <>
          <Totals state={state} />
          {Object.entries(state.routes).map(([name, route]) => (
            <RouteCard key={name} name={name} route={route} models={state.models} />
          ))}
          <ProbeMatrix models={Object.entries(state.models)} />
          <DryRunCard />
          <Lately />
        </>
      )}
    </>
  );
}
