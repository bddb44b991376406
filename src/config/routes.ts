import { preset } from '../contract/presets/index.ts';
import { speaks } from './api.ts';
import type { ConfigPath } from './config-path.ts';
import { contractOf, needsNoFixtures, noticeOf } from './contract.ts';
import { fixturesOf, isWord } from './fixtures.ts';
import { lookUp } from './models.ts';
import { checkName } from './names.ts';
import { promptOf } from './prompt.ts';
import { checkDistinct, checkWaivers } from './route-checks.ts';
import type { RouteSettings } from './route-schema.ts';
import { shadowOf } from './shadow.ts';
import type { Model, Route } from './types.ts';

type Models = Map<string, Model | undefined>;

const PROSE = '.prose';
const UNCHECKED = { contract: undefined, prompt: undefined, notice: undefined, prose: undefined, secondOpinion: false };

export async function routesOf(
  settings: Record<string, RouteSettings>,
  models: Models,
  folder: string,
  root: ConfigPath,
): Promise<Map<string, Route>> {
  const before = root.mistakeCount;
  const routes = new Map<string, Route>();
  for (const [name, given] of Object.entries(settings)) {
    routes.set(name, await routeOf(name, given, models, folder, root.at('routes', name)));
  }
  // A route with a mistake may lack its fixtures, which would make every waiver look wrong.
  if (root.mistakeCount === before) checkWaivers([...routes.values()], models.values(), root.at('models'));
  checkDistinct([...routes.values()], root.at('routes'));
  return routes;
}

async function routeOf(
  name: string,
  given: RouteSettings,
  models: Models,
  folder: string,
  place: ConfigPath,
): Promise<Route> {
  checkName(name, place);
  if (name.endsWith(PROSE)) place.addIssue(`names that end in ${PROSE} are kept for bots' prose prompts`);
  const { aliases, match, job, secondOpinion } = given;
  const plain: Route = {
    name,
    api: given.api,
    halts: given.halts,
    mode: given.mode,
    shadow: undefined,
    ...poolsOf(given, models, place),
    aliases,
    match,
    default: given.default,
    crossCheck: given.crossCheck,
    job,
    fixtures: [],
    ...UNCHECKED,
  };
  const { api } = given;
  for (const { name: model, provider } of api
    ? [...plain.models, ...plain.fallback].filter((each) => !speaks(each, api))
    : [])
    place.at('api').addIssue(`${model} cannot be asked in ${api}, which is not among the apis of ${provider.name}`);
  if (given.contract === 'none') {
    for (const key of ['prompt', 'shadow', 'fixtures', 'notice', 'secondOpinion'] as const) {
      if (given[key] && !isWord(given[key], 'none')) place.at(key).addIssue('this means nothing with "contract: none"');
    }
    if (given.crossCheck === 'always') place.at('crossCheck').addIssue('this means nothing with "contract: none"');
    if (given.mode === 'observe') place.at('mode').addIssue('there is nothing to observe with "contract: none"');
    return plain;
  }

  const builtIn = typeof given.contract === 'string' ? preset(given.contract) : undefined;
  const contract = await contractOf(given.contract, folder, place.at('contract'));
  const fixtures = given.fixtures ?? (needsNoFixtures(given) ? 'none' : undefined);
  const prompt = promptOf(given.prompt, builtIn?.prompt, folder, place.at('prompt'));
  if (!contract) return plain;
  if (given.crossCheck === 'always' && contract.levels.length === 0)
    place.at('crossCheck').addIssue('a cross-check compares severities, and this contract has none');
  plain.api ??= builtIn?.api;
  const twin = { ...plain, name: name + PROSE, aliases: [], match: undefined, default: false };
  if (given.shadow?.proposeFixtures && contract.levels.length < 2)
    place.at('shadow', 'proposeFixtures').addIssue('fixtures are proposed by severity, and this contract has none');
  const notice = noticeOf(given.notice, contract, builtIn, place.at('notice'));
  return {
    ...plain,
    contract,
    shadow: shadowOf(given.shadow, models, place.at('shadow')),
    prompt,
    secondOpinion,
    fixtures:
      given.prompt && !prompt
        ? []
        : fixturesOf(fixtures, { contract, prompt, builtIn, api: plain.api, folder, route: place }),
    notice: given.mode === 'observe' ? undefined : notice,
    prose: builtIn?.isProse && { route: twin, accepts: builtIn.isProse },
  };
}

function poolsOf(given: RouteSettings, models: Models, place: ConfigPath): Pick<Route, 'models' | 'fallback'> {
  const seen = new Set<string>();
  const pool = (key: 'models' | 'fallback'): Model[] =>
    given[key].flatMap((name, index) => {
      const here = place.at(key, index);
      if (seen.has(name)) here.addIssue(`${here.show(name)} is in this route twice`);
      seen.add(name);
      return lookUp(models, name, 'model', here) ?? [];
    });
  return { models: pool('models'), fallback: pool('fallback') };
}
