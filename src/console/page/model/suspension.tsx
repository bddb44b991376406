import type { JSX } from 'preact';
import type { State } from '../../../admin/state-schema.ts';
import type { SuspensionState, UnheardSample } from '../../../models/suspension.ts';
import { dayAndClock } from '../format.ts';
import { Figures } from '../parts/layout.tsx';
import { When } from '../parts/marks.tsx';

export function SampleFigures({ sample }: { sample: UnheardSample }): JSX.Element {
  const { asked, lower, same, higher, otherLabel, violations } = sample;
  return (
    <Figures
      figures={{
        'Unheard replies': asked,
        Lower: lower,
        'The same': same,
        Higher: higher,
        ...(otherLabel > 0 && { 'Another label': otherLabel }),
        'Broke the contract': violations,
      }}
    />
  );
}

export function SuspensionCard(props: { suspension: SuspensionState; routes: State['routes'] }): JSX.Element {
  const { route, at, reason, sample } = props.suspension;
  const others = props.routes[route]?.eligible;
  return (
    <section class="card halt" aria-label={`Why it was suspended from ${route}`}>
      <header>
        <p class="small">
          Suspended from {route} on the evidence of live traffic <When at={at} /> ({dayAndClock(at)})
        </p>
        <h2>{reason}</h2>
      </header>
      <p>
        A clean canary run proves nothing about such a model. It answers a sample of live requests that no client hears,
        and each reply is compared with the one that was delivered. A canary run starts a new sample.
      </p>
      <SampleFigures sample={sample} />
      <footer class="beside">
        <div>
          <h3>Meanwhile</h3>
          {!others && <p>That route is no longer configured, so the suspension covers any route that is new since.</p>}
          {others && (
            <p>
              The route {route} is served by {others.join(', ') || 'no model'}.
            </p>
          )}
        </div>
        <div>
          <h3>{sample.objection ? 'The sample does not back a promotion' : 'The sample backs a promotion'}</h3>
          <p>{sample.objection ?? 'Beside its peers, it answers as it used to.'}</p>
        </div>
      </footer>
    </section>
  );
}
