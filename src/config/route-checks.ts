import type { ConfigPath } from './config-path.ts';
import { suggest } from './suggest.ts';
import type { Config, Model, Route } from './types.ts';

export function checkDistinct(routes: Route[], place: ConfigPath): void {
  const [first, ...others] = routes.filter((route) => route.default);
  for (const { name } of others)
    place.at(name, 'default').addIssue(`"${first?.name}" is the default too; only one can be`);

  const claims = new Map<string, string>();
  for (const route of routes) {
    const here = place.at(route.name, 'aliases');
    for (const name of new Set([route.name, ...route.aliases])) {
      // A route with a contract goes before one without, so such a pair is no tie.
      const claim = JSON.stringify([name, route.match, route.contract !== undefined]);
      const rival = claims.get(claim);
      if (rival === undefined) claims.set(claim, route.name);
      else here.addIssue(`a request for "${name}" fits both this route and "${rival}"; tell them apart with match`);
    }
  }
}

export function checkJobs({ routes, canary }: Config, place: ConfigPath): void {
  for (const { name, job } of routes.values()) {
    if (job && canary.probes === 'off')
      place.at(name, 'job').addIssue('a job needs probes; set canary.probes to auto or always, or remove the job');
  }
}

export function checkWaivers(routes: Route[], models: Iterable<Model | undefined>, place: ConfigPath): void {
  for (const model of models) {
    if (!model || model.skipFixtures.length === 0) continue;
    const list = place.at(model.name, 'skipFixtures');
    const served = routes.filter(({ models, fallback, shadow }) =>
      [models, fallback, shadow?.models].flat().includes(model),
    );
    const ids = new Set(served.flatMap((route) => route.fixtures.map((fixture) => fixture.id)));
    for (const [index, id] of model.skipFixtures.entries()) {
      const here = list.at(index);
      // Added fixtures are in the store, which is not open yet.
      if (!ids.has(id) && !id.startsWith('added-'))
        here.addIssue(`${here.show(id)} is no fixture of this model's routes; ${suggest(id, [...ids])}`);
    }
    const waived = new Set(model.skipFixtures);
    const bare = served.find(({ fixtures }) => fixtures.length > 0 && fixtures.every(({ id }) => waived.has(id)));
    if (bare) list.addIssue(`this waives every fixture of the route "${bare.name}", so nothing could prove the model`);
  }
}
