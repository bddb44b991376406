import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Hour } from '../../../usage/traffic.ts';
import { count, DAY_MS, dayAndClock, HOUR_MS, percent } from '../format.ts';
import { Select } from '../parts/form.tsx';
import { Card, Table } from '../parts/layout.tsx';
import { Empty } from '../parts/states.tsx';

interface MixProps {
  route: string;
  /** Lowest first. */
  levels: string[];
  hours: Hour[];
}

interface Bar {
  start: number;
  counts: number[];
}

const SPANS = { day: { bars: 24, ms: HOUR_MS }, fortnight: { bars: 28, ms: DAY_MS / 2 } };
const sum = (counts: number[]): number => counts.reduce((total, each) => total + each, 0);

function barsOf({ route, levels, hours }: MixProps, span: keyof typeof SPANS, now: number): Bar[] {
  const { bars, ms } = SPANS[span];
  const first = (Math.floor(now / ms) - bars + 1) * ms;
  const all = Array.from({ length: bars }, (_, index) => ({ start: first + index * ms, counts: levels.map(() => 0) }));
  for (const { hour, severities } of hours) {
    const counts = all[Math.floor((Date.parse(hour) - first) / ms)]?.counts;
    for (const seen of severities) {
      const level = seen.route === route ? levels.indexOf(seen.severity) : -1;
      if (counts && level >= 0) counts[level] = (counts[level] ?? 0) + seen.count;
    }
  }
  return all;
}

/** Each bar is scaled to its own total, since drift is a change in the mix and not in the volume. */
export function SeverityMix(props: MixProps): JSX.Element {
  const { route, levels } = props;
  const [span, setSpan] = useState<keyof typeof SPANS>('day');
  const bars = barsOf(props, span, Date.now());
  const totals = levels.map((_, level) => sum(bars.map(({ counts }) => counts[level] ?? 0)));
  const shade = (level: number): string => `${Math.round((100 * level) / Math.max(levels.length - 1, 1))}%`;
  const describe = ({ start, counts }: Bar): string =>
    `${dayAndClock(start)}: ${levels.map((name, level) => `${counts[level]} ${name}`).join(', ')}`;
  const columns = levels.map((name, level) => [name, ({ counts }: Bar) => count(counts[level] ?? 0)]);
  return (
    <Card
      title={`Severity mix on ${route}`}
      about="The share of each severity among the replies that it delivered."
      tools={
        <Select
          label="Period"
          value={span}
          options={[
            ['day', 'Last 24 hours'],
            ['fortnight', 'Last 14 days'],
          ]}
          onPick={(picked) => setSpan(picked as typeof span)}
        />
      }
    >
      {sum(totals) === 0 ? (
        <Empty title="It delivered nothing in this period" />
      ) : (
        <div class="stack tight">
          <div class="mix" role="img" aria-label="A bar for each period. The same figures follow as a table.">
            {bars.map((bar) => (
              <div key={bar.start} title={describe(bar)}>
                {bar.counts.map(
                  (each, level) =>
                    each > 0 && <i key={level} class="level" style={{ flexGrow: each, '--shade': shade(level) }} />,
                )}
              </div>
            ))}
          </div>
          <p class="row spread small muted">
            <span>{dayAndClock(bars[0]?.start ?? 0)}</span>
            <span>now</span>
          </p>
          <p class="legend">
            {levels.map((name, level) => (
              <span key={name}>
                <i class="level" style={{ '--shade': shade(level) }} /> {name}{' '}
                {percent(totals[level] ?? 0, sum(totals))}
              </span>
            ))}
          </p>
          <details>
            <summary>As a table</summary>
            <Table
              rows={bars.filter(({ counts }) => sum(counts) > 0)}
              columns={{ From: ({ start }: Bar) => dayAndClock(start), ...Object.fromEntries(columns) }}
            />
          </details>
        </div>
      )}
    </Card>
  );
}
