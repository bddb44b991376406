import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { LiveReport, SignalReport } from '../../../monitor/live-report.ts';
import { count, percent } from '../format.ts';
import type { Label } from '../labels.ts';
import { Select } from '../parts/form.tsx';
import { Card, Table } from '../parts/layout.tsx';
import { Badge } from '../parts/marks.tsx';

type Beside = SignalReport['usual'];
type Side = keyof Beside;

const STAGES: Record<LiveReport['stage'], Label> = {
  clear: ['As usual', 'good'],
  low: ['Looks low', 'warn'],
  suspect: ['Suspect', 'warn'],
  fallen: ['Fallen', 'bad'],
  failing: ['Failing', 'bad'],
};
/** Groups of replies that each point of a line stands for. */
const SMOOTHED = 2;

function sum(groups: Beside[], side: Side): Beside[Side] {
  const total = (field: 'replies' | 'hits'): number => groups.reduce((all, group) => all + group[side][field], 0);
  return { replies: total('replies'), hits: total('hits') };
}

const shareOf = ({ hits, replies }: Beside[Side]): string => percent(hits, replies);
const heightOf = ({ hits, replies }: Beside[Side]): number => 100 - (100 * hits) / replies;

function line(history: Beside[], side: Side): string {
  return history
    .flatMap((_, index) => {
      const recent = sum(history.slice(Math.max(0, index + 1 - SMOOTHED), index + 1), side);
      return recent.replies > 0 ? `${(100 * index) / Math.max(1, history.length - 1)},${heightOf(recent)}` : [];
    })
    .join(' ');
}

/** A model's share of some kind of reply, beside its peers' share over the same stretch of traffic. */
export function PeerPlot({ model, report }: { model: string; report: LiveReport }): JSX.Element {
  const { route, stage, signals, worst } = report;
  const [picked, setPicked] = useState<number>();
  const shown = picked !== undefined && picked < signals.length ? picked : worst;
  const { history, usual } = signals[shown] as SignalReport;
  const rows = history.map((group, index) => ({ ...group, ago: sum(history.slice(index), 'own').replies })).reverse();
  return (
    <Card
      title={`Against its peers on ${route}`}
      about="Its own replies, before any cross-check. A change in the traffic moves both lines."
      tools={
        <>
          <Badge label={STAGES[stage]} />
          <Select
            label="Replies that"
            value={`${shown}`}
            options={signals.map(({ signal }, index) => [`${index}`, `Replies that ${signal}`])}
            onPick={(index) => setPicked(Number(index))}
          />
        </>
      }
    >
      <div class="stack tight">
        <div class="peers">
          <p class="small muted">
            <span>100%</span>
            <span>50%</span>
            <span>0%</span>
          </p>
          <svg
            viewBox="0 -2 100 104"
            preserveAspectRatio="none"
            role="img"
            aria-label="Two lines. The same figures follow as a table."
          >
            {usual.own.replies > 0 && (
              <polyline class="usual" points={`0,${heightOf(usual.own)} 100,${heightOf(usual.own)}`} />
            )}
            <polyline class="others" points={line(history, 'peers')} />
            <polyline class="own" points={line(history, 'own')} />
          </svg>
        </div>
        <p class="row spread small muted">
          <span>{count(sum(history, 'own').replies)} of its replies ago</span>
          <span>its latest</span>
        </p>
        <p class="legend">
          <span>
            <i class="stroke own" /> {model}, lately {shareOf(sum(history.slice(-SMOOTHED), 'own'))}
          </span>
          <span>
            <i class="stroke others" /> its peers, lately {shareOf(sum(history.slice(-SMOOTHED), 'peers'))}
          </span>
          <span>
            <i class="stroke usual" /> its usual {shareOf(usual.own)}
          </span>
        </p>
        <details>
          <summary>As a table</summary>
          <Table
            rows={rows}
            columns={{
              'Replies ago': ({ ago }) => count(ago),
              'This model': ({ own }) => shareOf(own),
              'Its peers': ({ peers }) => shareOf(peers),
            }}
          />
        </details>
      </div>
    </Card>
  );
}
