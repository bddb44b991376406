import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Evidence } from '../../../admin/evidence.ts';
import type { State } from '../../../admin/state-schema.ts';
import { may } from '../api.ts';
import { cost, count, NONE } from '../format.ts';
import { STANDINGS } from '../labels.ts';
import { useLoad } from '../load.ts';
import { ProbeMatrix } from '../overview/probes.tsx';
import { failedCalls, latency, violationRate } from '../overview/route.tsx';
import { Button } from '../parts/form.tsx';
import { Figures, PageHead } from '../parts/layout.tsx';
import { Badge, RunProgress, When } from '../parts/marks.tsx';
import { Callout, Loaded } from '../parts/states.tsx';
import { HaltDialog, PromoteDialog } from './decisions.tsx';
import { RunGrid } from './grid.tsx';
import { HaltCard } from './halt.tsx';
import { SeverityMix } from './mix.tsx';
import { PairsCard } from './pairs.tsx';
import { PeerPlot } from './peers.tsx';
import { RecallCard } from './recall.tsx';
import { RunNow } from './run-now.tsx';
import { SuspensionCard } from './suspension.tsx';

function Model({ evidence, state, path }: { evidence: Evidence; state: State; path: string }): JSX.Element {
  const { model, provider, id, halt } = evidence;
  const { status } = evidence.state;
  // /state is read more often than the evidence, so it has the fresher progress and traffic.
  const own = state.models[model] ?? evidence.state;
  const day = own.traffic.lastDay;
  const [deciding, setDeciding] = useState<'promote' | 'halt'>();
  const close = (): void => setDeciding(undefined);
  const bars = Object.entries(state.routes).filter(
    ([route, { ineligible }]) => Object.hasOwn(ineligible, model) && !own.routes[route]?.suspended,
  );
  const live = evidence.live.length > 0 && (
    <>
      <div class="history">
        {evidence.live.map((report) => (
          <PeerPlot key={report.route} model={model} report={report} />
        ))}
      </div>
      {may('reviewer') && <PairsCard path={`${path}/pairs`} version={status} />}
    </>
  );
  return (
    <>
      <PageHead
        title={
          <>
            {model} <Badge label={STANDINGS[status]} />
          </>
        }
        about={`Provider: ${provider}${id === model ? '' : `, as ${id}`}. Routes: ${Object.keys(own.routes).join(', ') || 'none'}.`}
      >
        {own.running && <RunProgress running={own.running} />}
        <RunNow model={model}>Run now</RunNow>
        {may('operator') && [{ status }, ...Object.values(own.routes)].some((each) => each.status !== 'halted') && (
          <Button look="danger" onClick={() => setDeciding('halt')}>
            Halt…
          </Button>
        )}
        {may('operator') && status !== 'active' && (
          <Button look={evidence.objection ? undefined : 'primary'} onClick={() => setDeciding('promote')}>
            Promote…
          </Button>
        )}
      </PageHead>
      {halt && <HaltCard key={halt.id} halt={halt} evidence={evidence} routes={state.routes} />}
      {own.suspensions.map((suspension) => (
        <SuspensionCard key={suspension.id} suspension={suspension} routes={state.routes} />
      ))}
      {!halt &&
        bars.map(([route, { ineligible }]) => (
          <Callout key={route} tone="warn">
            Not eligible on {route} ({ineligible[model]}).{' '}
            {own.lastResult?.fault && `Last fault: ${own.lastResult.fault}`}
          </Callout>
        ))}
      <Figures
        figures={{
          Weight: own.weight,
          Strikes: own.strikes,
          'Delivered, 24 h': count(day.delivered),
          ...(day.steps > 0 && { Steps: count(day.steps), 'Bad steps': count(day.badSteps) }),
          ...(day.unchecked > 0 && { Unchecked: count(day.unchecked) }),
          Violations: violationRate(day),
          'Failed calls': failedCalls(day),
          'Mean latency': latency(day),
          'Live cost': cost(day.live.cost),
          'Canary cost': cost(day.canary.cost),
          ...(day.check.cost > 0 && { 'Check cost': cost(day.check.cost) }),
          'Next run': own.overdue ? 'Overdue' : own.nextRun ? <When at={own.nextRun} /> : NONE,
        }}
      />
      {own.suspensions.length > 0 && live}
      <div class="history">
        <RunGrid evidence={evidence} routes={state.routes} path={path} />
        {Object.keys(own.routes).map((route) => {
          const levels = state.routes[route]?.levels ?? [];
          return levels.length > 0 && <SeverityMix key={route} route={route} levels={levels} hours={evidence.hours} />;
        })}
      </div>
      {own.suspensions.length === 0 && live}
      {may('reviewer') && (
        <RecallCard model={model} path={`${path}/recall`} haltId={(halt ?? own.suspensions[0])?.id} />
      )}
      <ProbeMatrix models={[[model, own]]} />
      {deciding === 'promote' && <PromoteDialog evidence={evidence} models={state.models} onClose={close} />}
      {deciding === 'halt' && <HaltDialog evidence={evidence} routes={state.routes} onClose={close} />}
    </>
  );
}

export function ModelPage({ name, state }: { name: string; state: State }): JSX.Element {
  const own = state.models[name];
  const path = `admin/models/${encodeURIComponent(name)}`;
  const version = JSON.stringify([own?.status, own?.lastRun, own?.halt?.at, own?.objection, own?.sameEndpoint]);
  const load = useLoad<Evidence>(path, { everyMs: 15_000, version });
  return <Loaded load={load}>{(evidence) => <Model evidence={evidence} state={state} path={path} />}</Loaded>;
}
