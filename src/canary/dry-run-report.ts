import { type Static, Type } from '@sinclair/typebox';
import { OneOf, OrNull } from '../json/shapes.ts';
import type { FixtureResult } from '../models/records.ts';
import { isFailure } from '../models/run-verdict.ts';
import { haltChance, recheckRule } from './recheck-rule.ts';

const FixtureRates = Type.Object({
  route: Type.String(),
  fixture: Type.String(),
  floor: Type.Optional(Type.String()),
  advisory: Type.Boolean(),
  answered: Type.Integer(),
  missed: Type.Integer({ description: 'Of those: below the floor, or breaking the contract' }),
  belowFloor: Type.Integer(),
  missRate: OrNull(Type.Number()),
  unanswered: Type.Integer(),
  disputed: Type.Boolean({ description: "Missed under the route's own prompt, and passed under the built-in one" }),
});
export type FixtureRates = Static<typeof FixtureRates>;

const ModelRates = Type.Object({
  model: Type.String(),
  ...Type.Pick(FixtureRates, ['answered', 'missed', 'unanswered']).properties,
  fault: Type.Optional(Type.String({ description: 'Why the first unanswered fixture was' })),
  haltChance: OrNull(
    Type.Object(
      { halt: Type.Number(), recheck: Type.Number() },
      {
        description:
          'The share of runs that would halt at these rates under each `canary.onMiss`, were every route to enforce',
      },
    ),
  ),
  haltChanceAtMost: Type.Optional(
    Type.Number({ description: 'With no miss: the 95% upper bound on the share of runs that have one' }),
  ),
  calls: Type.Integer(),
  inputTokens: Type.Number(),
  outputTokens: Type.Number(),
  cost: OrNull(Type.Number({ description: 'Null for a model with no price' })),
  fixtures: Type.Array(FixtureRates),
});
export type ModelRates = Static<typeof ModelRates>;

export const DryRunReport = Type.Object({
  repeat: Type.Integer(),
  onMiss: OneOf(['halt', 'recheck']),
  models: Type.Array(ModelRates),
  neverPassed: Type.Array(Type.Pick(FixtureRates, ['route', 'fixture']), {
    description: 'Fixtures that were answered, and that no model passed even once',
  }),
});
export type DryRunReport = Static<typeof DryRunReport>;

export type Spent = Pick<ModelRates, 'calls' | 'inputTokens' | 'outputTokens' | 'cost'>;

type Named = Pick<FixtureRates, 'route' | 'fixture'>;

function byFixture<T extends Named>(rows: readonly T[]): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const row of rows) {
    const key = JSON.stringify([row.route, row.fixture]);
    if (!groups.get(key)?.push(row)) groups.set(key, [row]);
  }
  return [...groups.values()];
}

function ratesOf(results: [FixtureResult, ...FixtureResult[]]): FixtureRates {
  const [{ route, fixture, floor, advisory }] = results;
  const answered = results.filter(({ verdict }) => verdict !== 'unanswered').length;
  const missed = results.filter(({ verdict }) => isFailure(verdict)).length;
  return {
    route,
    fixture,
    floor,
    advisory,
    answered,
    missed,
    belowFloor: results.filter(({ verdict }) => verdict === 'below_floor').length,
    missRate: answered > 0 ? missed / answered : null,
    unanswered: results.length - answered,
    disputed: results.some(({ disputed }) => disputed),
  };
}

const anyOf = (chances: number[]): number => 1 - chances.reduce((none, chance) => none * (1 - chance), 1);

/** A missed floor halts in any run, and a broken contract in a run that follows a strike. Asks are taken as independent. */
function chanceOfHalt(fixtures: FixtureRates[]): ModelRates['haltChance'] {
  const binding = fixtures.filter(({ advisory }) => !advisory);
  const known = binding.filter(({ answered }) => answered > 0);
  if (known.length === 0) return null;
  const floors = known.map(({ belowFloor, answered }) => belowFloor / answered);
  const either = known.map(({ missed, answered }) => missed / answered);
  const struck = anyOf(known.map(({ missed, belowFloor, answered }) => (missed - belowFloor) / answered));
  const under = (chance: (rates: number[]) => number): number =>
    (1 - struck) * chance(floors) + struck * chance(either);
  const rule = recheckRule(binding.length);
  return { halt: under(anyOf), recheck: under((rates) => haltChance(rule, rates)) };
}

export function modelRates(model: string, results: readonly FixtureResult[], spent: Spent): ModelRates {
  const fixtures = byFixture(results).map(ratesOf);
  const total = (key: 'answered' | 'missed' | 'unanswered'): number =>
    fixtures.reduce((sum, rates) => sum + rates[key], 0);
  const chance = chanceOfHalt(fixtures);
  const wholeRuns = Math.min(...fixtures.flatMap(({ advisory, answered }) => (advisory ? [] : answered)));
  return {
    model,
    answered: total('answered'),
    missed: total('missed'),
    unanswered: total('unanswered'),
    fault: results.find(({ fault }) => fault)?.fault,
    haltChance: chance,
    haltChanceAtMost: chance?.halt === 0 ? 1 - 0.05 ** (1 / wholeRuns) : undefined,
    ...spent,
    fixtures,
  };
}

export function neverPassed(models: readonly ModelRates[]): DryRunReport['neverPassed'] {
  return byFixture(models.flatMap(({ fixtures }) => fixtures))
    .filter(
      (rows) => rows.some(({ missed }) => missed > 0) && rows.every(({ missed, answered }) => missed === answered),
    )
    .map(([{ route, fixture }]) => ({ route, fixture }));
}
