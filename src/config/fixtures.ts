import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Type } from '@sinclair/typebox';
import { checkFixture } from '../contract/grade.ts';
import type { ApiName, Contract, Fixture, Preset, Prompt } from '../contract/types.ts';
import { protocolNamed } from '../protocol/index.ts';
import { parseBody } from '../protocol/request.ts';
import type { ConfigPath } from './config-path.ts';
import { requestProblem } from './contract.ts';
import { readData } from './files.ts';
import { checkLongName } from './names.ts';
import { FixtureSettings, type RouteSettings } from './route-schema.ts';
import { validate } from './shape.ts';
import { spelled, suggest } from './suggest.ts';

const SHIPPED = fileURLToPath(new URL('../../fixtures/review.json', import.meta.url));
const SHIPPED_LEVELS = ['low', 'medium', 'high'];
const FixtureList = Type.Array(FixtureSettings, { title: 'a list of fixtures', minItems: 1 });

/** What a route's fixtures are asked with and judged by. */
interface FixtureContext {
  contract: Contract;
  prompt: Prompt | undefined;
  builtIn: Preset | undefined;
  api: ApiName | undefined;
  folder: string;
  route: ConfigPath;
}

interface Found {
  fixture: Fixture;
  place: ConfigPath;
}

let shippedList: Fixture[] | undefined;

/** With floors on the scale low, medium and high. */
export function shippedFixtures(): readonly Fixture[] {
  shippedList ??= JSON.parse(readFileSync(SHIPPED, 'utf8')) as Fixture[];
  return shippedList;
}

export function isWord(value: unknown, word: 'none' | 'shipped'): boolean {
  return typeof value === 'string' && value.toLowerCase() === word;
}

export function fixturesOf(given: RouteSettings['fixtures'], context: FixtureContext): Fixture[] {
  if (isWord(given, 'none')) return [];
  const place = context.route.at('fixtures');
  const found = Array.isArray(given)
    ? given.flatMap((source, index) => gather(source, context, place.at(index)))
    : gather(given ?? 'shipped', context, place);

  const ids = new Set<string>();
  for (const { fixture, place: here } of found) {
    if (ids.has(fixture.id)) here.at('id').addIssue(`another fixture of this route has the id "${fixture.id}"`);
    ids.add(fixture.id);
    checkAskable(fixture, context, here);
    const problem = requestProblem(context, fixture);
    if (problem !== undefined) (fixture.request ? here : context.route.at('prompt', 'params')).addIssue(problem);
  }
  if (found.length > 0 && found.every(({ fixture }) => fixture.advisory)) {
    place.addIssue(
      'every fixture is advisory, so none could prove a model; confirm one and export again, or list others beside them, such as shipped',
    );
  }
  return found.map(({ fixture }) => fixture);
}

function gather(source: string | FixtureSettings, context: FixtureContext, place: ConfigPath): Found[] {
  if (typeof source !== 'string') return [own(source, context, place)];
  if (isWord(source, 'shipped')) return shipped(context, place);
  const file = readData(resolve(context.folder, source), place);
  const list = file && validate(FixtureList, file.value, file.place);
  return list ? list.map((given, index) => own(given, context, file.place.at(index))) : [];
}

function shipped({ contract, builtIn, prompt }: FixtureContext, place: ConfigPath): Found[] {
  const ranks = SHIPPED_LEVELS.map((level) => contract.levels.indexOf(level));
  const fits = ranks.every((rank, index) => rank > (ranks[index - 1] ?? -1));
  if (!builtIn && !(fits && prompt)) {
    const lack = fits ? 'the route to have a prompt' : 'the levels low, medium and high, in that order';
    place.addIssue(
      `the shipped fixtures need ${lack}; give fixtures of your own, or "fixtures: none" to serve with no proof`,
    );
    return [];
  }
  return shippedFixtures().map((fixture) => ({ fixture: builtIn ? builtIn.adapt(fixture) : fixture, place }));
}

function own(
  { floor, ceiling, ...question }: FixtureSettings,
  { contract, api }: FixtureContext,
  place: ConfigPath,
): Found {
  const fixture: Fixture = question;
  if (fixture.request && api && api !== 'chat') fixture.api ??= api;
  checkLongName(fixture.id, place.at('id'));
  if (floor !== undefined) fixture.floor = levelOf(floor, contract, place.at('floor'));
  if (ceiling !== undefined) fixture.ceiling = levelOf(ceiling, contract, place.at('ceiling'));
  if (floor === undefined && !fixture.expect && contract.levels.length > 0) {
    place.at('floor').addIssue(`missing, so any severity would pass; expected one of ${contract.levels.join(', ')}`);
  }
  const problem = checkFixture(contract, fixture) ?? checkRequest(fixture);
  if (problem !== undefined) place.addIssue(problem);
  return { fixture, place };
}

function checkRequest({ request, api }: Fixture): string | undefined {
  if (!request) return api && 'it has an api, but no request';
  const protocol = protocolNamed(api);
  const parsed = parseBody(protocol, protocol.replayable(request));
  return parsed.kind === 'invalid'
    ? `its request is not valid in the ${protocol.name} API: ${parsed.message}`
    : undefined;
}

function levelOf(given: string | number | boolean, { levels }: Contract, place: ConfigPath): string | undefined {
  if (levels.length === 0) return place.addIssue('the contract has no severity; use expect');
  const word = String(given);
  return spelled(word, levels) ?? place.addIssue(`${place.show(given)} is not a level; ${suggest(word, levels)}`);
}

/** A model that is never shown the diff, or the tool, fails the run and is halted for what is a mistake in the file. */
function checkAskable(fixture: Fixture, { contract, prompt, route }: FixtureContext, place: ConfigPath): undefined {
  if (fixture.request) return;
  const here = route.at('prompt');
  if (!prompt) return here.addIssue(`missing; the fixture "${fixture.id}" has no request of its own`);
  if (contract.tool !== undefined && !prompt.params?.tools && !prompt.paramsByApi) {
    here.at('params', 'tools').addIssue(`missing; the contract expects a call to "${contract.tool}"`);
  }
  for (const field of ['diff', 'input', 'path'] as const) {
    const used = new RegExp(`\\{\\{\\s*${field}\\s*\\}\\}`).test(prompt.user);
    if (fixture[field] === undefined) {
      if (used) place.at(field).addIssue(`missing; the route's prompt has {{${field}}}`);
    } else if (!used && field !== 'path') {
      return here.at('user').addIssue(`expected {{${field}}} in it, or the fixture "${fixture.id}" is never shown`);
    }
  }
}
