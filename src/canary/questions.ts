import type { Route } from '../config/types.ts';
import { checkFixture, grade } from '../contract/grade.ts';
import { fixtureRequest } from '../contract/prompt.ts';
import type { Contract, Fixture } from '../contract/types.ts';
import { loadAdded } from '../fixtures/added.ts';
import { judgeOutcome, rawReply } from '../provider/judge.ts';
import { requestOf } from '../provider/request.ts';
import type { Sitting } from '../registry/plan.ts';
import type { FixtureResult } from '../registry/records.ts';
import type { Member } from '../registry/roster.ts';
import { spendOn } from '../registry/tally.ts';
import type { Store } from '../store/store.ts';
import type { Heard } from './examiner.ts';

export interface Question {
  route: Route;
  contract: Contract;
  fixture: Fixture;
  advisory: boolean;
  body: Record<string, unknown>;
}

/** Of a reply, as kept in a run's evidence. */
const REPLY_CHARS = 20_000;

/** Every fixture of every route that a model serves, less its waivers. The highest floors come first, so that a downgrade shows at once. */
export async function questionsFor(store: Store, { model, seats }: Member, sitting?: Sitting): Promise<Question[]> {
  const routes = seats.map(({ route }) => route).filter(({ name }) => sitting?.routes?.includes(name) ?? true);
  const added = await loadAdded(store, ({ route }) => routes.some(({ name }) => name === route));
  const questions = routes.flatMap((route) => {
    const contract = route.contract as Contract;
    const question = (fixture: Fixture, advisory: boolean): Question => ({
      route,
      contract,
      fixture,
      advisory,
      body: fixtureRequest(route.prompt, fixture),
    });
    // An added fixture may predate this contract, or be longer than anything that this model is sent.
    const own = added
      .filter((each) => each.added.route === route.name && !checkFixture(contract, each.fixture))
      .map((each) => question(each.fixture, each.added.status === 'advisory'))
      .filter(({ body }) => model.maxPromptChars === undefined || !requestOf(body).longerThan(model.maxPromptChars));
    return [...route.fixtures.map((fixture) => question(fixture, false)), ...own];
  });
  const urgency = ({ contract, fixture, advisory }: Question): number =>
    advisory ? -2 : contract.levels.indexOf(fixture.floor ?? '');
  const ordered = questions
    .filter(({ fixture }) => !model.skipFixtures.includes(fixture.id))
    .sort((a, b) => urgency(b) - urgency(a));
  // Each further try starts elsewhere, so that a few fixtures that always fault cannot keep the rest from being asked.
  const start = ((sitting?.runs ?? 0) * 3) % (ordered.length || 1);
  return [...ordered.slice(start), ...ordered.slice(0, start)];
}

export function resultOf(
  { model }: Member,
  { route, contract, fixture, advisory, body }: Question,
  heard: Heard,
): FixtureResult {
  const about = {
    route: route.name,
    fixture: fixture.id,
    advisory,
    floor: fixture.floor,
    warnings: [],
    violations: [],
    latencyMs: Math.round(heard.latencyMs),
    ...spendOn(model, heard),
  };
  if (heard.kind === 'fault') return { ...about, verdict: 'unanswered', fault: heard.fault.summary };
  if (heard.kind === 'filtered')
    return { ...about, verdict: 'unanswered', fault: "the provider's filter refused the prompt" };

  const reply = rawReply(heard)?.slice(0, REPLY_CHARS);
  const graded = grade(contract, fixture, judgeOutcome(contract, model, requestOf(body), heard));
  if (graded.kind === 'contract_failure')
    return { ...about, reply, verdict: graded.kind, violations: graded.violations };
  const warnings: FixtureResult['warnings'] = [];
  if (graded.kind === 'pass' && graded.aboveCeiling) warnings.push('above_ceiling');
  if (graded.fenced) warnings.push('fenced');
  return { ...about, reply, verdict: graded.kind, severity: graded.severity, warnings };
}
