import type { JSX } from 'preact';
import type { ModelState } from '../../../admin/state-schema.ts';
import { JOBS } from '../../../config/jobs.ts';
import { ladder, type ProbeName, type ProbeStatus } from '../../../models/ladder.ts';
import { count, counted, dayAndClock, visible } from '../format.ts';
import type { Label } from '../labels.ts';
import { Card, Table } from '../parts/layout.tsx';
import { Badge } from '../parts/marks.tsx';

type Row = readonly [name: string, own: ModelState];

const LABELS: Record<ProbeStatus, Label> = {
  PASS: ['Pass', 'good'],
  FAIL: ['Fail', 'bad'],
  UNKNOWN: ['Unknown', 'plain'],
};

const cellOf =
  (probe: ProbeName) =>
  ([, { probes, probeReport }]: Row): JSX.Element => {
    const { reason, fences = 0 } = probeReport?.results[probe] ?? {};
    return (
      <>
        <Badge label={LABELS[probes[probe]]} />
        {reason && <span class="note">{visible(reason)}</span>}
        {fences > 0 && <span class="note">{counted(fences, 'reply', 'replies')} in a fence</span>}
      </>
    );
  };

function jobsOf([, { probes }]: Row): string {
  const longest = ladder(probes);
  const jobs = JOBS.filter((job) => longest[job] > 0).map((job) =>
    Number.isFinite(longest[job]) ? `${job} up to ${count(longest[job])} characters` : job,
  );
  return jobs.join(', ') || 'no job';
}

export function ProbeMatrix({ models }: { models: Row[] }): JSX.Element {
  return (
    <Card title="Probes" about="What a model can be used for. They gate only the routes that name a job.">
      <Table
        rows={models}
        columns={{
          Model: ([name]) => <span class="name">{name}</span>,
          JSON: cellOf('json'),
          Negative: cellOf('negative'),
          Echo: cellOf('echo'),
          'Fit for': jobsOf,
          Probed: ([, { probeReport }]) =>
            probeReport ? <time dateTime={probeReport.at}>{dayAndClock(probeReport.at)}</time> : 'Not yet',
        }}
      />
    </Card>
  );
}
