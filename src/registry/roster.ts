import type { Config, Model, Provider, Route } from '../config/types.ts';
import { digest } from '../json/digest.ts';
import { Circuit } from '../provider/circuit.ts';
import { Pace } from '../provider/pace.ts';

/** A configured model, with the keys that its standing is stored under. */
export interface Member {
  model: Model;
  /** Its endpoint and id, whatever it is called here. */
  endpoint: string;
  /** Its places on routes that have a contract. */
  seats: Seat[];
  planKey: string;
  probeKey: string;
  circuit: Circuit;
  pace: Pace;
}

/** One model on one route. A change of anything in `key` makes the model unproven there. */
export interface Seat {
  route: Route;
  key: string;
  needsProof: boolean;
}

export type Roster = ReadonlyMap<string, Member>;

/** Spellings of one address give one key, or respelling a URL would lift a halt. */
function endpointOf({ provider, id }: Model): string {
  const url = new URL(provider.baseUrl);
  const host = url.hostname.replace(/\.$/, '').replace(/^(localhost|\[::1\])$/, '127.0.0.1');
  const path = url.pathname.split('/').filter((part) => part !== '' && part !== 'v1');
  return digest([host, url.port, path, id.toLowerCase()]);
}

export function buildRoster(config: Config, probeVersion: number): Roster {
  const paces = new Map<Provider['name'], Pace>();
  const members = [...config.models.values()].map((model): [string, Member] => {
    const { provider } = model;
    const asked = [provider.baseUrl, provider.query, model.id, model.params];
    const seats = [...config.routes.values()]
      .filter((route) => route.contract && [...route.models, ...route.fallback].includes(model))
      .map((route) => ({
        route,
        key: digest([asked, route.name, route.contract?.hash, route.prompt]),
        needsProof: route.fixtures.length > 0,
      }));
    // A new waiver or a first fixture changes what a run can prove, so it earns a run at once. The proof itself stands.
    const examined = [seats.map(({ key, needsProof }) => `${key} ${needsProof}`).sort(), model.skipFixtures];
    const probeKey = digest([asked, model.maxPromptChars, probeVersion]);
    const pace = paces.get(provider.name) ?? new Pace(provider.rpm);
    paces.set(provider.name, pace);
    const planKey = digest([model.name, examined, probeKey]);
    return [model.name, { model, endpoint: endpointOf(model), seats, planKey, probeKey, circuit: new Circuit(), pace }];
  });
  return new Map(members);
}
