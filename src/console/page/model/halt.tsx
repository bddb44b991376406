import type { JSX } from 'preact';
import type { Evidence } from '../../../admin/evidence.ts';
import type { State } from '../../../admin/state-schema.ts';
import type { Halt } from '../../../models/records.ts';
import { may } from '../api.ts';
import { counted, dayAndClock, visible } from '../format.ts';
import { When } from '../parts/marks.tsx';
import { Pager, usePages } from '../parts/pager.tsx';
import { Result } from './result.tsx';

/** What becomes of each route's requests without this model, under any of its names. */
export function Cover(props: { evidence: Evidence; routes: State['routes']; spared?: string[] }): JSX.Element {
  const { evidence, routes, spared = [] } = props;
  const names = [evidence.model, ...evidence.state.sameEndpoint];
  const served = Object.entries(routes).filter(([, route]) =>
    [...route.models, ...route.fallback].some((model) => names.includes(model)),
  );
  return (
    <>
      {served.map(([name, { eligible, contract }]) => {
        const others = eligible.filter((each) => !names.includes(each));
        if (spared.includes(name))
          return <p key={name}>The route {name} obeys only its own halts, so this model still serves it.</p>;
        return others.length > 0 ? (
          <p key={name}>
            The route {name} is still served by {others.join(', ')}.
          </p>
        ) : (
          <p key={name} class="grave">
            No other model can serve the route {name}: its requests {contract === 'none' ? 'fail' : 'go to the queue'}.
          </p>
        );
      })}
    </>
  );
}

export function HaltCard(props: { halt: Halt; evidence: Evidence; routes: State['routes'] }): JSX.Element {
  const { halt, evidence, routes } = props;
  const { page, back, forward } = usePages(halt.evidence.length);
  const result = halt.evidence[page];
  const spared = Object.keys(routes).filter((name) => evidence.state.routes[name]?.status === 'active');
  const since = evidence.runs.filter(({ startedAt }) => startedAt > halt.at).length;
  return (
    <section class="card halt" aria-label="Why it was halted">
      <header>
        <p class="small">
          Halted by {halt.by ?? 'the canary'} <When at={halt.at} /> ({dayAndClock(halt.at)})
          {halt.model !== evidence.model && `, under the name ${halt.model}`}
        </p>
        <h2>{visible(may('reviewer') ? halt.reason : (evidence.state.halt?.reason ?? ''))}</h2>
      </header>
      {result && <Result result={result} fixtures={evidence.fixtures} />}
      <Pager back={back} forward={forward}>
        Failed fixture {page + 1} of {halt.evidence.length}
      </Pager>
      <footer class="beside">
        <div>
          <h3>Meanwhile</h3>
          <Cover evidence={evidence} routes={routes} spared={spared} />
        </div>
        <div>
          <h3>{evidence.objection ? 'Not ready to promote' : 'Ready to promote'}</h3>
          <p>
            {evidence.objection ??
              `Its latest conclusive run was clean. It has had ${counted(since, 'run')} since the halt.`}
          </p>
        </div>
      </footer>
    </section>
  );
}
