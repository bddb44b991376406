import type { Model, Provider } from '../config/types.ts';
import { digest } from '../json/digest.ts';
import { Circuit } from './circuit.ts';
import { RateLimiter } from './rate-limiter.ts';

function kept<T>(all: Map<string, T>, about: unknown, make: () => T): T {
  const key = digest(about);
  const found = all.get(key) ?? make();
  all.set(key, found);
  return found;
}

/** What this process has learned of its providers. It outlives a reload, which must not forget a Retry-After; a new key or address starts afresh. */
export class UpstreamHealth {
  private readonly circuits = new Map<string, Circuit>();
  private readonly rateLimiters = new Map<string, RateLimiter>();

  circuitFor({ provider, id, params }: Model): Circuit {
    return kept(this.circuits, [provider, id, params], () => new Circuit());
  }

  rateLimiterFor(provider: Provider): RateLimiter {
    const { rpm } = provider;
    return kept(this.rateLimiters, provider, () => new RateLimiter(rpm, new RateLimiter(rpm && Math.ceil(rpm / 2))));
  }
}
