import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Type } from '@sinclair/typebox';
import { checkFixture } from '../contract/grade.ts';
import type { Contract, Fixture, Preset, Prompt } from '../contract/types.ts';
import { readData, readText } from './files.ts';
import { checkLongName } from './names.ts';
import type { Place } from './place.ts';
import { FixtureSettings, type RouteSettings } from './route-schema.ts';
import { conform } from './shape.ts';
import { spelled, suggest } from './suggest.ts';

const SHIPPED = fileURLToPath(new URL('../../fixtures/review.json', import.meta.url));
const SHIPPED_LEVELS = ['low', 'medium', 'high'];
const FixtureList = Type.Array(FixtureSettings, { title: 'a list of fixtures', minItems: 1 });

/** What a route's fixtures are asked with and judged by. */
interface Exam {
  contract: Contract;
  prompt: Prompt | undefined;
  builtIn: Preset | undefined;
  folder: string;
  route: Place;
}

interface Found {
  fixture: Fixture;
  place: Place;
}

export function isWord(value: unknown, word: 'none' | 'shipped'): boolean {
  return typeof value === 'string' && value.toLowerCase() === word;
}

export function fixturesOf(given: RouteSettings['fixtures'], exam: Exam): Fixture[] {
  if (isWord(given, 'none')) return [];
  const place = exam.route.at('fixtures');
  const found = Array.isArray(given)
    ? given.flatMap((source, index) => gather(source, exam, place.at(index)))
    : gather(given ?? 'shipped', exam, place);

  const ids = new Set<string>();
  for (const { fixture, place: here } of found) {
    if (ids.has(fixture.id)) here.at('id').mistake(`another fixture of this route has the id "${fixture.id}"`);
    ids.add(fixture.id);
    checkAskable(fixture, exam, here);
  }
  return found.map(({ fixture }) => fixture);
}

function gather(source: string | FixtureSettings, exam: Exam, place: Place): Found[] {
  if (typeof source !== 'string') return [own(source, exam.contract, place)];
  if (isWord(source, 'shipped')) return shipped(exam, place);
  const file = readData(resolve(exam.folder, source), place);
  const list = file && conform(FixtureList, file.value, file.place);
  return list ? list.map((given, index) => own(given, exam.contract, file.place.at(index))) : [];
}

function shipped({ contract, builtIn, prompt }: Exam, place: Place): Found[] {
  const ranks = SHIPPED_LEVELS.map((level) => contract.levels.indexOf(level));
  const fits = ranks.every((rank, index) => rank > (ranks[index - 1] ?? -1));
  if (!builtIn && !(fits && prompt)) {
    const lack = fits ? 'the route to have a prompt' : 'the levels low, medium and high, in that order';
    place.mistake(
      `the shipped fixtures need ${lack}; give fixtures of your own, or "fixtures: none" to serve with no proof`,
    );
    return [];
  }
  const fixtures: Fixture[] = JSON.parse(readText(SHIPPED, place) ?? '[]');
  return fixtures.map((fixture) => ({ fixture: builtIn ? builtIn.adapt(fixture) : fixture, place }));
}

function own(given: FixtureSettings, contract: Contract, place: Place): Found {
  const { floor: _floor, ceiling: _ceiling, ...question } = given;
  const fixture: Fixture = question;
  checkLongName(fixture.id, place.at('id'));
  for (const key of ['floor', 'ceiling'] as const) {
    if (given[key] === undefined) continue;
    const level = String(given[key]);
    fixture[key] = spelled(level, contract.levels);
    if (fixture[key] !== undefined) continue;
    place
      .at(key)
      .mistake(
        `${place.at(key).show(given[key])} is not one of the contract's levels; ${suggest(level, contract.levels)}`,
      );
  }
  const problem = checkFixture(contract, fixture);
  if (problem !== undefined) place.mistake(problem);
  return { fixture, place };
}

/** A model that is never shown the diff misses the floor, and is halted for what is a mistake in the file. */
function checkAskable(fixture: Fixture, { prompt, route }: Exam, place: Place): undefined {
  if (fixture.request) return;
  if (!prompt)
    return route
      .at('prompt')
      .mistake(`missing; the fixture "${fixture.id}" has no request of its own, so it needs one`);
  const uses = (field: string): boolean => prompt.user.includes(`{{${field}}}`);
  const unused = (['diff', 'input'] as const).find((field) => fixture[field] !== undefined && !uses(field));
  if (unused)
    return route
      .at('prompt', 'user')
      .mistake(`expected {{${unused}}} in it, or the fixture "${fixture.id}" is never shown`);
  const lacking = (['diff', 'input', 'path'] as const).find((field) => fixture[field] === undefined && uses(field));
  if (lacking) place.at(lacking).mistake(`missing; the route's prompt has {{${lacking}}}`);
}
