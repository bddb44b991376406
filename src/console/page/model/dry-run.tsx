import type { JSX } from 'preact';
import type { DryRunJob } from '../../../canary/dry-run-job.ts';
import type { DryRunReport, FixtureRates, ModelRates } from '../../../canary/dry-run-report.ts';
import { describeHaltChance, MAX_REPEAT } from '../../../canary/messages.ts';
import type { LatestDryRun } from '../../../http/admin-dry-run.ts';
import { call, may } from '../api.ts';
import { cost, count, counted, NONE, percent, visible } from '../format.ts';
import { useAct, useLoad } from '../load.ts';
import { Button, Form, textOf } from '../parts/form.tsx';
import { Card, Table } from '../parts/layout.tsx';
import { Badge, When } from '../parts/marks.tsx';
import { Callout, Loaded, Refused } from '../parts/states.tsx';

const PATH = 'admin/canary/dry-run';

const keyOf = ({ route, fixture }: Pick<FixtureRates, 'route' | 'fixture'>): string => `${fixture} on ${route}`;

function Rate({ rates }: { rates: FixtureRates | undefined }): JSX.Element {
  if (!rates?.answered) return <span class="muted">{rates ? 'no answer' : 'not asked'}</span>;
  const { missed, answered, disputed } = rates;
  if (missed === 0) return <>0 of {answered}</>;
  const words = `${missed} of ${answered}, ${percent(missed, answered)}${disputed ? ', disputed by the prompt' : ''}`;
  return <Badge label={[words, disputed ? 'warn' : 'bad']} />;
}

function Report({ report: { models, neverPassed, repeat } }: { report: DryRunReport }): JSX.Element {
  const fixtures = [...new Map(models.flatMap((each) => each.fixtures).map((rates) => [keyOf(rates), rates])).values()];
  const byModel = models.map(({ model, fixtures: own }) => [
    `${model} missed`,
    (row: FixtureRates) => <Rate rates={own.find((rates) => keyOf(rates) === keyOf(row))} />,
  ]);
  return (
    <>
      {neverPassed.length > 0 && (
        <Callout tone="bad">
          No model passed {neverPassed.map(keyOf).join(', ')}. Check the floor and the prompt before blaming the models.
        </Callout>
      )}
      <Table<ModelRates>
        rows={models}
        columns={{
          Model: ({ model }) => model,
          Missed: ({ missed, answered }) => `${count(missed)} of ${count(answered)}`,
          Unanswered: ({ unanswered, fault = '' }) => (unanswered > 0 ? `${unanswered}: ${visible(fault)}` : NONE),
          Halts: describeHaltChance,
          Cost: (rates) => (rates.cost ? `${cost(rates.cost)} (${cost(rates.cost / repeat)} a run)` : NONE),
        }}
      />
      <details open={models.some(({ missed }) => missed > 0)}>
        <summary>Each fixture</summary>
        <Table<FixtureRates>
          rows={fixtures}
          columns={{
            Fixture: (row) => `${keyOf(row)}${row.advisory ? ' (advisory)' : ''}`,
            Floor: ({ floor }) => floor ?? NONE,
            ...Object.fromEntries(byModel),
          }}
        />
      </details>
    </>
  );
}

function Job({ job: { by, repeat, startedAt, status, progress, report } }: { job: DryRunJob }): JSX.Element {
  return (
    <>
      <p class="muted small">
        Started by {by} <When at={startedAt} />, with {counted(repeat, 'ask')} of each fixture.
        {status === 'stopped' && ' It was stopped before its end.'}
      </p>
      {status === 'running' &&
        progress.map(({ model, done, total }) => (
          <label key={model} class="progress">
            <progress value={done} max={Math.max(total, 1)} />
            <span class="small muted">
              {model}: {done} of {total}
            </span>
          </label>
        ))}
      {report && <Report report={report} />}
    </>
  );
}

export function DryRunCard(): JSX.Element {
  const load = useLoad<LatestDryRun>(PATH, { everyMs: 2000 });
  const { busy, refusal, run } = useAct();
  const start = (fields: FormData): Promise<void> =>
    run(() => call('POST', PATH, { repeat: Number(textOf(fields, 'repeat')) }));
  const control =
    load.data?.dryRun?.status === 'running' ? (
      <Button disabled={busy} onClick={() => run(() => call('DELETE', PATH))}>
        Stop
      </Button>
    ) : (
      <Form class="row" onSend={start}>
        <label class="row">
          <span class="muted small">Asks of each</span>
          <input name="repeat" type="number" min={1} max={MAX_REPEAT} defaultValue="5" required />
        </label>
        <button type="submit">Start a dry run</button>
      </Form>
    );
  return (
    <Card
      title="Dry run"
      about="Asks every model its fixtures and changes no standing, to show how often a run would halt. The calls are paid for."
      tools={may('operator') && control}
    >
      <Refused refusal={refusal} />
      <Loaded load={load}>{({ dryRun }) => dryRun && <Job job={dryRun} />}</Loaded>
    </Card>
  );
}
