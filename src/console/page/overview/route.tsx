import type { JSX } from 'preact';
import type { ModelState, RouteState, State } from '../../../admin/state-schema.ts';
import type { Requests, Traffic } from '../../../usage/traffic.ts';
import { cost, duration, NONE, percent } from '../format.ts';
import { STANDINGS, VERDICTS } from '../labels.ts';
import { Card, Table } from '../parts/layout.tsx';
import { Badge, RunProgress, When } from '../parts/marks.tsx';
import { linkTo } from '../place.ts';

/** Of requests, and for any reason. A request that no model answered counts against none of them. */
export function holdRate(routes: readonly RouteState[]): string {
  const sum = (outcome: keyof Requests): number => routes.reduce((total, { lastDay }) => total + lastDay[outcome], 0);
  const all = sum('delivered') + sum('held') + sum('refused');
  const held = sum('held') > 0 && sum('held') < all / 1000 ? '<0.1%' : percent(sum('held'), all);
  return held + (sum('refused') > 0 ? `, and ${percent(sum('refused'), all)} refused` : '');
}

export const violationRate = ({ held, delivered }: Traffic): string => percent(held, held + delivered);
export const failedCalls = ({ live }: Traffic): string => percent(live.faults, live.calls);
export const latency = ({ live }: Traffic): string => (live.calls > 0 ? duration(live.latencyMs / live.calls) : NONE);

function LastRun({ own: { running, lastResult, overdue } }: { own: ModelState }): JSX.Element {
  if (running) return <RunProgress running={running} />;
  if (!lastResult) return <span class="muted">None yet</span>;
  return (
    <>
      {VERDICTS[lastResult.verdict][0]}
      <span class="note">
        <When at={lastResult.finishedAt} />
        {overdue && ', overdue'}
      </span>
    </>
  );
}

export function RouteCard(props: { name: string; route: RouteState; models: State['models'] }): JSX.Element {
  const { name, route, models } = props;
  const rows = [...route.models, ...route.fallback].flatMap((model) => {
    const own = models[model];
    return own ? [{ model, own, seat: own.routes[name] ?? own, day: own.traffic.lastDay }] : [];
  });
  const primary = route.models.filter((model) => route.eligible.includes(model));
  const serving = rows.filter(({ model }) => (primary.length > 0 ? primary : route.eligible).includes(model));
  const allWeight = serving.reduce((sum, { seat }) => sum + seat.weight, 0);
  const terms = [route.contract === 'none' ? 'No contract' : `Contract: ${route.contract}`];
  if (route.mode === 'observe') terms.push('observed and not enforced');
  if (route.shadow.length > 0) terms.push(`shadow: ${route.shadow.join(' and ')}`);
  if (route.job) terms.push(`job: ${route.job}`);
  return (
    <Card
      title={`Route ${name}`}
      about={`${terms.join(', ')}. Hold rate, 24 h: ${holdRate([route])}. Share is of new requests. The other figures are each model's last 24 hours, on all its routes.`}
      tools={
        <>
          {route.contract !== 'none' && <a href={linkTo('report', name)}>Report</a>}
          <Badge label={[`${route.eligible.length} of ${rows.length} eligible`, allWeight > 0 ? 'plain' : 'bad']} />
        </>
      }
    >
      <Table
        rows={rows}
        keyOf={({ model }) => model}
        columns={{
          Model: ({ model }) => (
            <>
              <a class="name" href={linkTo('models', model)}>
                {model}
              </a>
              {route.fallback.includes(model) && <span class="muted small"> fallback</span>}
              {!route.eligible.includes(model) && <span class="note">Not eligible ({route.ineligible[model]})</span>}
            </>
          ),
          Status: ({ seat }) => <Badge label={STANDINGS[seat.status]} />,
          Weight: ({ seat }) => seat.weight,
          Share: (row) => {
            const weight = serving.includes(row) ? row.seat.weight : 0;
            return (
              <span class="share">
                <progress aria-hidden="true" value={weight} max={allWeight || 1} />
                {percent(weight, allWeight)}
              </span>
            );
          },
          Strikes: ({ seat }) => seat.strikes,
          Violations: ({ day }) => violationRate(day),
          'Failed calls': ({ day }) => failedCalls(day),
          Latency: ({ day }) => latency(day),
          'Live cost': ({ day }) => cost(day.live.cost),
          'Canary cost': ({ day }) => cost(day.canary.cost),
          'Last run': ({ own }) => <LastRun own={own} />,
        }}
      />
    </Card>
  );
}
