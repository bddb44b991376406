/** Of `replies`, how many had some property. Old replies fade, so these are not whole numbers. */
export interface Counts {
  replies: number;
  hits: number;
}

/** Keeps the evidence from one reply finite when a model has always had the property. */
const MAX_RATE = 0.98;

export function rateOf({ replies, hits }: Counts): number {
  return Math.min(MAX_RATE, (hits + 0.5) / (replies + 1));
}

/** In nats: how much likelier these counts are at `rate` than at `other`. */
export function logRatio({ replies, hits }: Counts, rate: number, other: number): number {
  const misses = replies - hits;
  return (
    (hits > 0 ? hits * Math.log(rate / other) : 0) + (misses > 0 ? misses * Math.log((1 - rate) / (1 - other)) : 0)
  );
}

/** Counts, with the rate that was usual for them. */
export interface Sample {
  counts: Counts;
  usual: number;
}

/** The share of their usual rates, at most 1, that fits both samples best if a change in the traffic lowered both. */
function sharedFall(a: Sample, b: Sample): number {
  // The likelihood's derivative is a quadratic in the share, and its smaller root is the maximum.
  const hits = a.counts.hits + b.counts.hits;
  const square = a.usual * b.usual * (a.counts.replies + b.counts.replies);
  const linear = a.usual * (a.counts.replies + b.counts.hits) + b.usual * (b.counts.replies + a.counts.hits);
  return Math.min(1, (2 * hits) / (linear + Math.sqrt(Math.max(0, linear * linear - 4 * square * hits))));
}

/**
 * In nats: how much likelier it is that a model kept only `left` of its rate while its peers kept theirs, than that it
 * did as they did. Each side of the question may assume whatever fall in the traffic suits it best.
 */
export function againstPeers(own: Sample, peers: Sample, left: number): number {
  if (own.counts.replies === 0 || peers.counts.replies === 0 || own.counts.hits + peers.counts.hits === 0) return 0;
  const ifFallen = sharedFall({ counts: own.counts, usual: own.usual * left }, peers);
  const ifHealthy = sharedFall(own, peers);
  return (
    logRatio(own.counts, own.usual * left * ifFallen, own.usual * ifHealthy) +
    logRatio(peers.counts, peers.usual * ifFallen, peers.usual * ifHealthy)
  );
}
