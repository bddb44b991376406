import type { Metric } from 'prom-client';

/** Model calls take from a fraction of a second to minutes. */
export const SECONDS = [0.01, 0.1, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320];
const BOUNDS = [...SECONDS, Number.POSITIVE_INFINITY];

interface Series {
  labels: Record<string, string>;
  sum: number;
  /** How many fell under each bound and over the one before. */
  buckets: number[];
}

const emptySeries = (labels: Series['labels']): Series => ({ labels, sum: 0, buckets: BOUNDS.map(() => 0) });
const total = (counts: number[]): number => counts.reduce((sum, count) => sum + count, 0);

/**
 * Times, by two labels. Every request adds to these, and prom-client's own metrics would build and hash a key from the
 * labels each time. Here that is left to the scrape.
 */
export class Durations<Label extends string> {
  private readonly series = new Map<string, Map<string, Series>>();
  private readonly labelNames: [Label, Label];

  constructor(labelNames: [Label, Label]) {
    this.labelNames = labelNames;
  }

  add(first: string, second: string, seconds: number): void {
    const series = this.series.get(first)?.get(second) ?? this.begin(first, second);
    series.sum += seconds;
    (series.buckets[BOUNDS.findIndex((bound) => seconds <= bound)] as number)++;
  }

  /** How many times there are, as a counter for a registry. */
  counter(name: string, help: string): Metric {
    return metric(name, help, 'counter', () =>
      this.by(this.labelNames).map(({ labels, buckets }) => ({ labels, value: total(buckets) })),
    );
  }

  /** The times as a histogram for a registry, summed over a label that is not kept. */
  histogram(name: string, help: string, kept: Label[]): Metric {
    return metric(name, help, 'histogram', () =>
      this.by(kept).flatMap(({ labels, sum, buckets }) => [
        ...buckets.map((_, index) => ({
          metricName: `${name}_bucket`,
          labels: { le: SECONDS[index] ?? '+Inf', ...labels },
          value: total(buckets.slice(0, index + 1)),
        })),
        { metricName: `${name}_sum`, labels, value: sum },
        { metricName: `${name}_count`, labels, value: total(buckets) },
      ]),
    );
  }

  private begin(first: string, second: string): Series {
    const series = emptySeries({ [this.labelNames[0]]: first, [this.labelNames[1]]: second });
    this.series.set(first, (this.series.get(first) ?? new Map()).set(second, series));
    return series;
  }

  private by(kept: Label[]): Series[] {
    const merged = new Map<string, Series>();
    for (const part of [...this.series.values()].flatMap((bySecond) => [...bySecond.values()])) {
      const labels = Object.fromEntries(kept.map((name) => [name, part.labels[name] as string]));
      const key = JSON.stringify(labels);
      const { sum, buckets } = merged.get(key) ?? emptySeries(labels);
      const added = buckets.map((count, index) => count + (part.buckets[index] as number));
      merged.set(key, { labels, sum: sum + part.sum, buckets: added });
    }
    return [...merged.values()];
  }
}

/** A registry asks a metric only for its name and its `get`, though its types know only prom-client's own classes. */
function metric(name: string, help: string, type: string, values: () => object[]): Metric {
  return { name, type, get: () => ({ name, help, type, values: values() }) } as unknown as Metric;
}
