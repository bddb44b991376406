import type { Config, Model, Route } from '../config/types.ts';
import { digest } from '../json/digest.ts';
import type { Circuit } from '../upstream/circuit.ts';
import type { UpstreamHealth } from '../upstream/health.ts';
import type { RateLimiter } from '../upstream/rate-limiter.ts';

/** A configured model, with the keys that its standing is stored under. */
export interface Upstream {
  model: Model;
  /** Its endpoint and id, whatever it is called here. */
  endpoint: string;
  /** Its places on routes that have a contract. */
  bindings: RouteBinding[];
  planKey: string;
  probeKey: string;
  circuit: Circuit;
  rateLimiter: RateLimiter;
}

/** One model on one route. A change of anything in `key` makes the model unproven there. */
export interface RouteBinding {
  route: Route;
  key: string;
  needsProof: boolean;
  /** Hashes of what a run asks here, which `key` leaves out. */
  questions: {
    /** By fixture id. */
    configured: ReadonlyMap<string, string>;
    /** Stands for every fixture that was added in the store. */
    added: string;
    all: string;
  };
}

export type Upstreams = ReadonlyMap<string, Upstream>;

/** Spellings of one address give one key, or respelling a URL would lift a halt. */
function endpointOf({ provider, id }: Model): string {
  const url = new URL(provider.baseUrl);
  const host = url.hostname.replace(/\.$/, '').replace(/^(localhost|\[::1\])$/, '127.0.0.1');
  const path = url.pathname.split('/').filter((part) => part !== '' && part !== 'v1');
  return digest([host, url.port, path, id.toLowerCase()]);
}

function questionsOf({ fixtures }: Route, { skipFixtures, templateOpensThink }: Model): RouteBinding['questions'] {
  const hashOf = (question: unknown): string => digest([question, templateOpensThink]);
  const asked = fixtures.filter(({ id }) => !skipFixtures.includes(id));
  const configured = new Map(asked.map((fixture) => [fixture.id, hashOf(fixture)]));
  const added = hashOf(skipFixtures.filter((waived) => !fixtures.some(({ id }) => id === waived)));
  return { configured, added, all: digest([[...configured.values()].sort(), added]) };
}

/** The other names for a model's endpoint. They are halted and promoted with it. */
export function twinsOf(upstreams: Upstreams, upstream: Upstream): Upstream[] {
  return [...upstreams.values()].filter((other) => other !== upstream && other.endpoint === upstream.endpoint);
}

export function buildUpstreams(config: Config, probeVersion: number, health: UpstreamHealth): Upstreams {
  const taken = new Set<string>();
  /** A rename keeps a seat. A second name for the very same thing gets its own, or each one's runs would count for both. */
  const claim = (key: string, name: string): string => {
    const own = taken.has(key) ? digest([key, name]) : key;
    taken.add(own);
    return own;
  };
  const upstreams = [...config.models.values()].map((model): [string, Upstream] => {
    const { name, provider } = model;
    const asked = [provider.baseUrl, provider.query, model.id, model.params];
    const bindings = [...config.routes.values()]
      .filter((route) => route.contract && [...route.models, ...route.fallback].includes(model))
      .map((route) => ({
        route,
        key: claim(digest([asked, route.name, route.contract?.hash, route.prompt]), name),
        needsProof: route.fixtures.length > 0,
        questions: questionsOf(route, model),
      }));
    // A new waiver or a first fixture changes what a run can prove, so it earns a run at once.
    const examined = [bindings.map(({ key, needsProof }) => `${key} ${needsProof}`).sort(), model.skipFixtures];
    const keys = {
      planKey: digest([name, asked, examined]),
      probeKey: digest([asked, model.maxPromptChars, probeVersion]),
    };
    return [
      name,
      {
        model,
        endpoint: endpointOf(model),
        bindings,
        ...keys,
        circuit: health.circuitFor(model),
        rateLimiter: health.rateLimiterFor(provider),
      },
    ];
  });
  return new Map(upstreams);
}
