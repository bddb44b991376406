import type { Config, Route } from '../config/types.ts';
import type { ModelRequest } from '../protocol/types.ts';

/** Says which route a request belongs to. */
export class Router {
  /** The only route, or the one marked `default`. */
  readonly fallback: Route | undefined;
  private readonly byModelName = new Map<string, Route[]>();

  constructor(routes: Config['routes']) {
    const all = [...routes.values()];
    this.fallback = all.length === 1 ? all[0] : all.find((route) => route.default);
    // A route with a contract comes first, so that a diff cannot talk its way past validation; then the more particular.
    const rank = (route: Route): number => (route.contract ? 0 : 2) + (route.match === undefined ? 1 : 0);
    for (const route of all.sort((a, b) => rank(a) - rank(b))) {
      for (const name of new Set([route.name, ...route.aliases]))
        this.byModelName.set(name, [...(this.byModelName.get(name) ?? []), route]);
    }
  }

  /** The names that a client may send as `model`. */
  get modelNames(): string[] {
    return [...this.byModelName.keys()];
  }

  /** `named` is the route in the URL, if there is one. */
  routeOf(request: ModelRequest, named: Route | undefined): Route | undefined {
    const fits = ({ match }: Route): boolean => match === undefined || request.firstMessage().includes(match);
    const route = named ?? this.byModelName.get(request.model ?? '')?.find(fits) ?? this.fallback;
    return route?.prose?.accepts(request.firstMessage()) ? route.prose.route : route;
  }
}
