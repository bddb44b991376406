import type { Config, Provider } from '../config/types.ts';
import type { Events } from '../gateway/events.ts';
import { RateLimiter } from '../upstream/rate-limiter.ts';

/**
 * For each provider that has an `rpm` and serves live traffic, a limiter for its shadows. Live calls never wait for it, but
 * count against it, so a shadow is asked only while under half of the provider's allowance is in use.
 */
export function spareRates(config: Config, events: Events, now: () => number): Map<Provider, RateLimiter> {
  const routes = [...config.routes.values()];
  const live = new Set(routes.flatMap(({ models, fallback }) => [...models, ...fallback].map((each) => each.provider)));
  const limiters = new Map<Provider, RateLimiter>();
  for (const { provider } of routes.flatMap(({ shadow }) => shadow?.models ?? []))
    if (provider.rpm && live.has(provider)) limiters.set(provider, new RateLimiter(Math.ceil(provider.rpm / 2)));
  if (limiters.size > 0)
    events.on('call', ({ model, purpose }) => {
      if (purpose !== 'shadow') limiters.get(model.provider)?.take(now());
    });
  return limiters;
}
