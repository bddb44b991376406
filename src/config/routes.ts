import { preset } from '../contract/presets/index.ts';
import { noticeOf, ownContract } from './contract.ts';
import { fixturesOf, isWord } from './fixtures.ts';
import { lookUp } from './models.ts';
import { checkName } from './names.ts';
import type { Place } from './place.ts';
import { promptOf } from './prompt.ts';
import type { RouteSettings } from './route-schema.ts';
import { suggest } from './suggest.ts';
import type { Model, Route } from './types.ts';

type Models = Map<string, Model | undefined>;

const PROSE = '.prose';
const UNCHECKED = { contract: undefined, prompt: undefined, notice: undefined, prose: undefined, secondOpinion: false };

export async function routesOf(
  settings: Record<string, RouteSettings>,
  models: Models,
  folder: string,
  root: Place,
): Promise<Map<string, Route>> {
  const before = root.mistakeCount;
  const routes = new Map<string, Route>();
  for (const [name, given] of Object.entries(settings)) {
    routes.set(name, await routeOf(name, given, models, folder, root.at('routes', name)));
  }
  // A route with a mistake may lack its fixtures, which would make every waiver look wrong.
  if (root.mistakeCount === before) checkWaivers([...routes.values()], models, root.at('models'));
  checkDistinct([...routes.values()], root.at('routes'));
  return routes;
}

async function routeOf(
  name: string,
  given: RouteSettings,
  models: Models,
  folder: string,
  place: Place,
): Promise<Route> {
  checkName(name, place);
  if (name.endsWith(PROSE))
    place.mistake(`a route's name cannot end in ${PROSE}, which is kept for a bot's prose prompts`);
  const { aliases, match, job, secondOpinion } = given;
  const plain: Route = {
    name,
    ...poolsOf(given, models, place),
    aliases,
    match,
    default: given.default,
    job,
    fixtures: [],
    ...UNCHECKED,
  };
  if (given.contract === 'none') {
    for (const key of ['prompt', 'fixtures', 'notice', 'secondOpinion'] as const) {
      if (given[key] && !isWord(given[key], 'none')) place.at(key).mistake('this means nothing with "contract: none"');
    }
    return plain;
  }

  const builtIn = typeof given.contract === 'string' ? preset(given.contract) : undefined;
  const contract =
    typeof given.contract === 'string'
      ? builtIn?.contract
      : await ownContract(given.contract, folder, place.at('contract'));
  const prompt = promptOf(given.prompt, builtIn?.prompt, folder, place.at('prompt'));
  if (!contract) return plain;
  const twin = { ...plain, name: name + PROSE, aliases: [], match: undefined, default: false };
  return {
    ...plain,
    contract,
    prompt,
    secondOpinion,
    fixtures:
      given.prompt && !prompt ? [] : fixturesOf(given.fixtures, { contract, prompt, builtIn, folder, route: place }),
    notice: noticeOf(given.notice, contract, builtIn, place.at('notice')),
    prose: builtIn?.isProse && { route: twin, accepts: builtIn.isProse },
  };
}

function poolsOf(given: RouteSettings, models: Models, place: Place): Pick<Route, 'models' | 'fallback'> {
  const seen = new Set<string>();
  const pool = (key: 'models' | 'fallback'): Model[] =>
    given[key].flatMap((name, index) => {
      const here = place.at(key, index);
      if (seen.has(name)) here.mistake(`${here.show(name)} is in this route twice`);
      seen.add(name);
      return lookUp(models, name, 'model', here) ?? [];
    });
  return { models: pool('models'), fallback: pool('fallback') };
}

function checkDistinct(routes: Route[], place: Place): void {
  const [first, ...others] = routes.filter((route) => route.default);
  for (const route of others)
    place.at(route.name, 'default').mistake(`"${first?.name}" is the default too; only one route can be`);

  const claims = new Map<string, Route>();
  for (const route of routes) {
    for (const name of new Set([route.name, ...route.aliases])) {
      const claim = JSON.stringify([name, route.match]);
      const rival = claims.get(claim);
      if (rival) {
        place
          .at(route.name, 'aliases')
          .mistake(
            `a request for the model "${name}" fits both this route and "${rival.name}"; tell them apart with match`,
          );
      } else claims.set(claim, route);
    }
  }
}

function checkWaivers(routes: Route[], models: Models, place: Place): void {
  for (const model of models.values()) {
    if (!model || model.skipFixtures.length === 0) continue;
    const here = place.at(model.name, 'skipFixtures');
    const served = routes.filter((route) => route.models.includes(model) || route.fallback.includes(model));
    const ids = new Set(served.flatMap((route) => route.fixtures.map((fixture) => fixture.id)));
    for (const [index, id] of model.skipFixtures.entries()) {
      if (ids.has(id)) continue;
      here
        .at(index)
        .mistake(`${here.at(index).show(id)} is not a fixture of this model's routes; ${suggest(id, [...ids])}`);
    }
    const waived = new Set(model.skipFixtures);
    const bare = served.find(({ fixtures }) => fixtures.length > 0 && fixtures.every(({ id }) => waived.has(id)));
    if (bare) here.mistake(`this waives every fixture of the route "${bare.name}", so nothing could prove the model`);
  }
}
