import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Report, ShadowReport } from '../../../report/schema.ts';
import { withQuery } from '../api.ts';
import { cost, count, dayAndClock, duration, NONE } from '../format.ts';
import type { Label } from '../labels.ts';
import { useLoad } from '../load.ts';
import { Select } from '../parts/form.tsx';
import { Card, Figures, PageHead, Table } from '../parts/layout.tsx';
import { Badge } from '../parts/marks.tsx';
import { Loaded } from '../parts/states.tsx';
import { Examples } from './examples.tsx';

const PERIODS = { 1: 'The last hour or two', 24: 'The last day', 168: 'The last week', 336: 'The last two weeks' };
const TOO_LITTLE: Label = ['Too little data', 'plain'];
const SHADOW_VERDICTS: Record<ShadowReport['verdict'], Label> = {
  as_good: ['As good', 'good'],
  worse: ['Worse', 'bad'],
  fails_fixtures: ['Fails the fixtures', 'bad'],
  rates_higher: ['Rates higher', 'warn'],
  differs: ['Differs', 'warn'],
  too_little_data: TOO_LITTLE,
};

function Answer(props: {
  part: Pick<Report, 'summary' | 'codes' | 'examples'>;
  figures: Record<string, string>;
}): JSX.Element {
  const [first, ...rest] = props.part.summary;
  const codes = Object.entries(props.part.codes);
  return (
    <div class="stack">
      <p>
        <strong>{first}</strong>
      </p>
      {rest.map((sentence) => (
        <p key={sentence}>{sentence}</p>
      ))}
      <Figures figures={props.figures} />
      {codes.length > 0 && (
        <Table rows={codes} columns={{ Violation: ([code]) => <code>{code}</code>, Replies: ([, n]) => count(n) }} />
      )}
      <Examples examples={props.part.examples} />
    </div>
  );
}

function ShadowCard({ model, shadow }: { model: string; shadow: ShadowReport }): JSX.Element {
  const { asked, violations, lower, same, higher, different, latencyMs } = shadow;
  const figures = {
    Asked: count(asked),
    Violations: count(violations),
    ...(shadow.netLower && { Lower: count(lower), Same: count(same), Higher: count(higher) }),
    ...(shadow.otherLabel && { Same: count(same), Different: count(different) }),
    Latency: latencyMs === null ? NONE : duration(latencyMs),
    Cost: cost(shadow.cost),
  };
  return (
    <Card title={`Is ${model} as good?`} tools={<Badge label={SHADOW_VERDICTS[shadow.verdict]} />}>
      <Answer part={shadow} figures={figures} />
    </Card>
  );
}

function Answers({ report }: { report: Report }): JSX.Element {
  const { mode, since, enoughData, requests, observed, delivered, held } = report;
  const would = observed > 0 ? 'Would be ' : '';
  const figures = {
    Requests: count(requests),
    [would ? `${would}delivered` : 'Delivered']: count(delivered),
    [would ? `${would}held` : 'Held']: count(held),
  };
  return (
    <>
      <Card
        title={mode === 'observe' ? 'What would enforcing have done?' : 'What did enforcing do?'}
        about={`Since ${dayAndClock(since)}, on all replicas.`}
        tools={!enoughData && <Badge label={TOO_LITTLE} />}
      >
        <Answer part={report} figures={figures} />
      </Card>
      {Object.entries(report.shadow).map(([model, shadow]) => (
        <ShadowCard key={model} model={model} shadow={shadow} />
      ))}
    </>
  );
}

export function ReportPage({ route }: { route: string }): JSX.Element {
  const [hours, setHours] = useState('168');
  const path = withQuery(`admin/routes/${encodeURIComponent(route)}/report`, { hours });
  const report = useLoad<Report>(path, { everyMs: 10_000 });
  const observing = report.data?.mode === 'observe';
  return (
    <>
      <PageHead
        title={`Report on ${route}`}
        about={observing && 'This route only observes: every reply is delivered as it came.'}
      >
        <Select label="Period" value={hours} options={Object.entries(PERIODS)} onPick={setHours} />
      </PageHead>
      <Loaded load={report}>{(data) => <Answers report={data} />}</Loaded>
    </>
  );
}
