import { shippedFixtures } from '../config/fixtures.ts';
import type { Route } from '../config/types.ts';
import { preset } from '../contract/presets/index.ts';
import type { Fixture, Preset } from '../contract/types.ts';
import type { FixtureResult } from '../models/records.ts';
import { fixtureRequest } from '../protocol/fixture.ts';
import type { FixtureRequest } from './fixture-requests.ts';

/** The shipped fixture that this is, if the route asks it in a prompt of its own and its floor can be missed. */
export function shippedUnderOwnPrompt({ contract, prompt }: Route, { id, diff, floor }: Fixture): Fixture | undefined {
  if (!contract || contract.levels.indexOf(floor ?? '') < 1) return undefined;
  const builtIn = preset(contract.name);
  if (builtIn && builtIn.prompt.system === prompt?.system && builtIn.prompt.user === prompt?.user) return undefined;
  const shipped = shippedFixtures().find((each) => each.id === id);
  const adapted = shipped && (builtIn?.adapt(shipped) ?? shipped);
  return adapted && adapted.diff === diff && adapted.floor === floor ? shipped : undefined;
}

/** The same fixture in the built-in prompt that its floor was written for. Undefined if the route's prompt cannot dispute it. */
export function underItsRubric(question: FixtureRequest): FixtureRequest | undefined {
  const { route, protocol } = question;
  const shipped = shippedUnderOwnPrompt(route, question.fixture);
  if (!shipped) return undefined;
  const own = preset(question.contract.name);
  // A preset's params are in its own API. The `review` prompt has none.
  const { contract, prompt, adapt } = own && (own.api ?? 'chat') === protocol.name ? own : (preset('review') as Preset);
  const fixture = adapt(shipped);
  return { ...question, contract, fixture, body: fixtureRequest(protocol, prompt, fixture) };
}

/** Names the disputed floors, and the ways out. Undefined if there are none. */
export function explainDisputes(results: readonly FixtureResult[]): string | undefined {
  const disputed = results.filter((result) => result.disputed);
  if (disputed.length === 0) return undefined;
  const routes = [...new Set(disputed.map(({ route }) => route))].map((route) => {
    const floors = disputed
      .filter((result) => result.route === route)
      .map(({ fixture, floor, severity }) => `${fixture} (rated ${severity}, floor ${floor})`);
    return `the prompt of the route ${route} disputes the floor of ${floors.join(', ')}`;
  });
  return `${routes.join('; ')}. Change the prompt, give the route fixtures of its own, or waive these with skipFixtures`;
}
