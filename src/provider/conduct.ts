import type { Model, Provider } from '../config/types.ts';
import { digest } from '../json/digest.ts';
import { Circuit } from './circuit.ts';
import { Pace } from './pace.ts';

function kept<T>(all: Map<string, T>, about: unknown, make: () => T): T {
  const key = digest(about);
  const found = all.get(key) ?? make();
  all.set(key, found);
  return found;
}

/** What this process has learned of its providers. It outlives a reload, which must not forget a Retry-After; a new key or address starts afresh. */
export class Conduct {
  private readonly circuits = new Map<string, Circuit>();
  private readonly paces = new Map<string, Pace>();

  circuitOf({ provider, id, params }: Model): Circuit {
    return kept(this.circuits, [provider, id, params], () => new Circuit());
  }

  paceOf(provider: Provider): Pace {
    return kept(this.paces, provider, () => new Pace(provider.rpm));
  }
}
