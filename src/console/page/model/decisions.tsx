import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Evidence } from '../../../admin/evidence.ts';
import type { State } from '../../../admin/state-schema.ts';
import { call } from '../api.ts';
import { visible } from '../format.ts';
import { TRIGGERS, VERDICTS } from '../labels.ts';
import { Confirm } from '../parts/dialog.tsx';
import { ReasonField, textOf } from '../parts/form.tsx';
import { Badge, When } from '../parts/marks.tsx';
import { Callout } from '../parts/states.tsx';
import { announce } from '../parts/toast.tsx';
import { Cover } from './halt.tsx';
import { RunNow } from './run-now.tsx';
import { SampleFigures } from './suspension.tsx';

const RUNS_LISTED = 4;

export function PromoteDialog(props: { evidence: Evidence; models: State['models']; onClose(): void }): JSX.Element {
  const { evidence, models, onClose } = props;
  const { model, halt, objection } = evidence;
  const { suspensions } = evidence.state;
  const twins = evidence.state.sameEndpoint.filter((name) => halt && models[name]?.halted);
  const runs = evidence.runs.filter(({ startedAt }) => startedAt > ((halt ?? suspensions[0])?.at ?? ''));
  // Consent is to the evidence that was on the screen, and lapses when that changes.
  const shown = `${halt?.id} ${suspensions.map(({ id }) => id)} ${evidence.runs[0]?.id} ${suspensions.length > 0 && !halt ? objection !== null : objection}`;
  const [overruled, setOverruled] = useState<string>();
  const force = objection !== null && overruled === shown;
  const promote = async (fields: FormData): Promise<void> => {
    await call('POST', 'admin/promote', {
      model,
      reason: textOf(fields, 'reason'),
      force,
      relearn: force && fields.has('relearn'),
    });
    announce(`${model} is promoted.`);
  };
  return (
    <Confirm
      title={`Promote ${model}`}
      verb={force ? 'Promote by force' : 'Promote'}
      danger={force}
      blocked={objection !== null && !force}
      act={promote}
      onClose={onClose}
    >
      {halt && (
        <div>
          <h3>What halted it</h3>
          <p>{visible(halt.reason)}</p>
        </div>
      )}
      {suspensions.map(({ id, route, reason, sample }) => (
        <div key={id} class="stack tight">
          <h3>What suspended it from {route}</h3>
          <p>{reason}</p>
          <SampleFigures sample={sample} />
        </div>
      ))}
      <div class="stack tight">
        <h3>{halt || suspensions.length > 0 ? 'Runs since' : 'Its runs'}</h3>
        {runs.length === 0 && <p class="muted">None.</p>}
        {runs
          .slice(0, RUNS_LISTED)
          .map(({ id, verdict, passed, contractFailures, directionFailures, errors, ...run }) => (
            <p key={id} class="row">
              <Badge label={VERDICTS[verdict]} />
              {passed} of {passed + contractFailures + directionFailures + errors} passed
              <span class="muted">
                {TRIGGERS[run.trigger]}, <When at={run.finishedAt} />
              </span>
            </p>
          ))}
        {runs.length > RUNS_LISTED && <p class="muted">The earlier ones are in the grid.</p>}
      </div>
      {objection ? (
        <Callout tone="warn">
          <div class="stack tight">
            <p>
              <strong>The evidence does not back a promotion.</strong> {objection}
            </p>
            <div class="row">
              <RunNow model={model}>Run the canary now</RunNow>
            </div>
          </div>
        </Callout>
      ) : (
        <Callout tone="good">
          The evidence backs a promotion. It comes back with weight 1{halt && ' and no strikes'}.
        </Callout>
      )}
      {twins.map((twin) => (
        <p key={twin}>
          {twin} is the same endpoint, so the halt is lifted from it too. It serves again unless its own last run
          failed.
        </p>
      ))}
      <ReasonField />
      {objection && (
        <label class="check">
          <input type="checkbox" checked={force} onChange={() => setOverruled(force ? undefined : shown)} />
          Force it: send live traffic to this model against the evidence
        </label>
      )}
      {force && suspensions.length > 0 && (
        <label class="check">
          <input type="checkbox" name="relearn" />
          Take how it answers from now on as its usual, so that the same fall does not suspend it again
        </label>
      )}
    </Confirm>
  );
}

export function HaltDialog(props: { evidence: Evidence; routes: State['routes']; onClose(): void }): JSX.Element {
  const { evidence, routes, onClose } = props;
  const { model } = evidence;
  const halt = async (fields: FormData): Promise<void> => {
    await call('POST', 'admin/halt', { model, reason: textOf(fields, 'reason') });
    announce(`${model} is halted.`);
  };
  return (
    <Confirm title={`Halt ${model}`} verb="Halt" danger act={halt} onClose={onClose}>
      <p>No reply of its is released from then on, those in flight included, until a person promotes it.</p>
      {evidence.state.sameEndpoint.map((twin) => (
        <p key={twin} class="grave">
          {twin} is the same endpoint, so it is halted too.
        </p>
      ))}
      <Cover evidence={evidence} routes={routes} />
      <ReasonField />
    </Confirm>
  );
}
