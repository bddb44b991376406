import { probeProtocolFor, protocolFor } from '../config/api.ts';
import type { Config, Model, Route } from '../config/types.ts';
import { digest } from '../json/digest.ts';
import type { Protocol } from '../protocol/types.ts';
import type { Circuit } from '../upstream/circuit.ts';
import type { UpstreamHealth } from '../upstream/health.ts';
import type { RateLimiter } from '../upstream/rate-limiter.ts';

/** A configured model, with the keys that its standing is stored under. */
export interface Upstream {
  model: Model;
  /** Its endpoint and id, whatever it is called here. */
  endpoint: string;
  /** Its places on routes that have a contract, as a shadow too. */
  bindings: RouteBinding[];
  /** Every configured route, its own or not. */
  routeNames: ReadonlySet<string>;
  probeProtocol: Protocol;
  canaryKey: string;
  probeKey: string;
  /** It is some route's shadow, and serves none. */
  onlyShadows: boolean;
  circuit: Circuit;
  rateLimiter: RateLimiter;
  /** For its calls as a shadow. On a provider that serves live traffic, they start only while under half of the `rpm` is in use. */
  shadowRateLimiter: RateLimiter;
}

/** One model on one route. A change of anything in `key` makes the model unproven there. */
export interface RouteBinding {
  route: Route;
  key: string;
  /** The API that the canary speaks here. */
  protocol: Protocol;
  /** The route observes, or the model is only its shadow. Fixtures are asked, and none strikes or halts. */
  observed: boolean;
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

/** Chat adds nothing to a key, so that proof which was stored without an API still holds. */
const apiInHash = ({ name }: Protocol): string[] => (name === 'chat' ? [] : [name]);

export function buildUpstreams(config: Config, probeVersion: number, health: UpstreamHealth): Upstreams {
  const routeNames = new Set(config.routes.keys());
  const serving = [...config.routes.values()].flatMap(({ models, fallback }) => [...models, ...fallback]);
  const liveProviders = new Set(serving.map(({ provider }) => provider));
  const taken = new Set<string>();
  /** A rename keeps a binding. A second name for the very same thing gets its own, or each one's runs would count for both. */
  const claim = (key: string, name: string): string => {
    const own = taken.has(key) ? digest([key, name]) : key;
    taken.add(own);
    return own;
  };
  const upstreams = [...config.models.values()].map((model): [string, Upstream] => {
    const { name, provider } = model;
    const asked = [provider.baseUrl, provider.query, model.id, model.params];
    const serves = (route: Route): boolean => [...route.models, ...route.fallback].includes(model);
    const routes = [...config.routes.values()].filter((route) => serves(route) || route.shadow?.models.includes(model));
    const bindings = routes
      .filter((route) => route.contract)
      .map((route): RouteBinding => {
        const protocol = protocolFor(model, route);
        const observed = route.mode === 'observe' || !serves(route);
        return {
          route,
          key: claim(digest([asked, route.name, route.contract?.hash, route.prompt, ...apiInHash(protocol)]), name),
          protocol,
          observed,
          needsProof: !observed && route.fixtures.length > 0,
          questions: questionsOf(route, model),
        };
      });
    // A new waiver, a first fixture or a change of mode changes what a run can prove, so it earns a run at once.
    const examined = bindings.map(
      ({ key, route, observed }) => `${key} ${route.fixtures.length > 0}${observed ? ' observed' : ''}`,
    );
    const probeProtocol = probeProtocolFor(model, routes);
    const keys = {
      canaryKey: digest([name, asked, [examined.sort(), model.skipFixtures]]),
      probeKey: digest([asked, model.maxPromptChars, probeVersion, ...apiInHash(probeProtocol)]),
    };
    const onlyShadows = routes.length > 0 && !routes.some(serves);
    const rateLimiter = health.rateLimiterFor(provider);
    const shadowRateLimiter = (liveProviders.has(provider) && rateLimiter.spare) || rateLimiter;
    return [
      name,
      {
        model,
        endpoint: endpointOf(model),
        bindings,
        routeNames,
        probeProtocol,
        ...keys,
        onlyShadows,
        circuit: health.circuitFor(model),
        rateLimiter: onlyShadows ? shadowRateLimiter : rateLimiter,
        shadowRateLimiter,
      },
    ];
  });
  return new Map(upstreams);
}
