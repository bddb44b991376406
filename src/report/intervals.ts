import { type Static, Type } from '@sinclair/typebox';

/** For 95% confidence. */
const Z = 1.96;

export const Estimate = Type.Object(
  { value: Type.Number(), low: Type.Number(), high: Type.Number() },
  { description: 'A share, or a difference of two shares, with its 95% confidence interval' },
);
export type Estimate = Static<typeof Estimate>;

/** With Wilson's score interval, which holds for small samples and for shares near 0. */
export function share(count: number, of: number): Estimate {
  if (of === 0) return { value: 0, low: 0, high: 1 };
  const centre = (count + Z ** 2 / 2) / (of + Z ** 2);
  const margin = (Z * Math.sqrt((count * (of - count)) / of + Z ** 2 / 4)) / (of + Z ** 2);
  return { value: count / of, low: count === 0 ? 0 : centre - margin, high: count === of ? 1 : centre + margin };
}

/** Among `pairs`, the share in which one side lost less the share in which the other did. Bonett and Price's adjusted Wald interval. */
export function pairedDifference(lost: number, won: number, pairs: number): Estimate {
  const [first, second] = [(lost + 1) / (pairs + 2), (won + 1) / (pairs + 2)];
  const centre = first - second;
  const margin = Z * Math.sqrt((first + second - centre ** 2) / (pairs + 2));
  const value = pairs === 0 ? 0 : (lost - won) / pairs;
  return { value, low: Math.max(-1, centre - margin), high: Math.min(1, centre + margin) };
}
