import type { Route } from '../config/types.ts';
import type { FixtureResult, Halt } from './records.ts';
import type { Upstream } from './upstreams.ts';

type Scoped = Pick<Halt, 'missed'>;

/** The first miss on each route. */
export function scopeOf(misses: readonly Pick<FixtureResult, 'route' | 'fixture'>[]): NonNullable<Halt['missed']> {
  return misses
    .filter(({ route }, index) => misses.findIndex((miss) => miss.route === route) === index)
    .map(({ route, fixture }) => ({ route, fixture }));
}

/**
 * Whether a halt, or a recheck, stops a model on a route. A miss on a route that is no longer configured counts on every
 * route that has that fixture, or renaming a route would lift its halt.
 */
export function obeys(route: Route, { missed }: Scoped, { routeNames }: Pick<Upstream, 'routeNames'>): boolean {
  if (route.halts === 'all' || !missed) return true;
  return missed.some((miss) =>
    routeNames.has(miss.route) ? miss.route === route.name : route.fixtures.some(({ id }) => id === miss.fixture),
  );
}

/** A halt that also covers the routes that `other` does: `halt` itself, if it already did. */
export function widen(halt: Halt, other: Scoped): Halt {
  if (!halt.missed) return halt;
  const missed = other.missed && scopeOf([...halt.missed, ...other.missed]);
  return missed?.length === halt.missed.length ? halt : { ...halt, missed };
}
