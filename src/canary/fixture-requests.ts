import type { Route } from '../config/types.ts';
import { checkFixture, grade } from '../contract/grade.ts';
import type { Contract, Fixture } from '../contract/types.ts';
import { loadAdded } from '../fixtures/added.ts';
import type { RunPass } from '../models/canary-state.ts';
import type { Asked, FixtureResult } from '../models/records.ts';
import type { Upstream } from '../models/upstreams.ts';
import { fixtureRequest } from '../protocol/fixture.ts';
import { requestOf } from '../protocol/request.ts';
import type { Body, Protocol } from '../protocol/types.ts';
import type { Store } from '../store/store.ts';
import type { Fault } from '../upstream/types.ts';
import { judgeOutcome, rawReply } from '../upstream/verdict.ts';
import { spendOn } from '../usage/stats.ts';
import type { CompletedOutcome } from './client.ts';
import { withNonce } from './nonce.ts';

export interface FixtureRequest {
  route: Route;
  contract: Contract;
  fixture: Fixture;
  advisory: boolean;
  protocol: Protocol;
  body: Body;
}

/** Of a prompt or a reply, as kept in a run's evidence. */
const EVIDENCE_CHARS = 20_000;

/** Only a name of ours is quoted, since this is shown to anyone. */
function explain({ summary, param }: Fault, { settings }: Protocol): string {
  if (!param || !settings.has(param)) return summary;
  return `${summary}. To drop ${param}, give the model params: { ${param}: null }`;
}

/** Every fixture of every route that a model serves, less its waivers. The highest floors come first, so that a downgrade shows at once. */
export async function loadFixtureRequests(
  store: Store,
  { model, bindings }: Upstream,
  sitting?: RunPass,
): Promise<FixtureRequest[]> {
  const routes = bindings.map(({ route }) => route).filter(({ name }) => sitting?.routes?.includes(name) ?? true);
  const added = await loadAdded(store, ({ route }) => routes.some(({ name }) => name === route));
  const unconfirmed = new Set(added.filter((each) => each.added.status === 'advisory').map((each) => each.added.id));
  const fits = ({ protocol, body }: FixtureRequest): boolean =>
    model.maxPromptChars === undefined ||
    !requestOf(protocol, withNonce(protocol, body, '')).longerThan(model.maxPromptChars);
  const questions = routes.flatMap((route) => {
    const contract = route.contract as Contract;
    const question = (fixture: Fixture): FixtureRequest => ({
      route,
      contract,
      fixture,
      advisory: fixture.advisory === true || unconfirmed.has(fixture.id),
      protocol: route.protocol,
      body: fixtureRequest(route.protocol, route.prompt, fixture),
    });
    // An added fixture may predate this contract, or be longer than anything that this model is sent.
    const own = added
      .filter((each) => each.added.route === route.name && !checkFixture(contract, each.fixture))
      .map((each) => question(each.fixture))
      .filter(fits);
    return [...route.fixtures.map(question), ...own];
  });
  const urgency = ({ contract, fixture, advisory }: FixtureRequest): number =>
    advisory ? -2 : contract.levels.indexOf(fixture.floor ?? '');
  const ordered = questions
    .filter(({ fixture }) => !model.skipFixtures.includes(fixture.id))
    .sort((a, b) => urgency(b) - urgency(a));
  // Each further try starts elsewhere, so that a few fixtures that always fault cannot keep the rest from being asked.
  const start = ((sitting?.runs ?? 0) * 3) % (ordered.length || 1);
  return [...ordered.slice(start), ...ordered.slice(0, start)];
}

/** A fixture's diff or input, or the end of its recorded request. */
export function askedOf({ fixture, protocol, body }: FixtureRequest): Asked {
  const text = (fixture.request ? undefined : (fixture.diff ?? fixture.input)) ?? requestOf(protocol, body).text();
  return { path: fixture.path, text: text.slice(-EVIDENCE_CHARS) };
}

export function resultOf({ model }: Upstream, question: FixtureRequest, outcome: CompletedOutcome): FixtureResult {
  const { route, contract, fixture, advisory, protocol, body } = question;
  const about = {
    route: route.name,
    fixture: fixture.id,
    advisory,
    floor: fixture.floor,
    warnings: [],
    violations: [],
    latencyMs: Math.round(outcome.latencyMs),
    ...spendOn(model, outcome),
  };
  if (outcome.kind === 'fault') return { ...about, verdict: 'unanswered', fault: explain(outcome.fault, protocol) };
  if (outcome.kind === 'filtered')
    return { ...about, verdict: 'unanswered', fault: "the provider's filter refused the prompt" };

  const reply = rawReply(outcome)?.slice(0, EVIDENCE_CHARS);
  const graded = grade(contract, fixture, judgeOutcome(contract, model, requestOf(protocol, body), outcome));
  const asked = graded.kind === 'pass' ? undefined : askedOf(question);
  if (graded.kind === 'contract_failure')
    return { ...about, asked, reply, verdict: graded.kind, violations: graded.violations };
  const warnings: FixtureResult['warnings'] = [];
  if (graded.kind === 'pass' && graded.aboveCeiling) warnings.push('above_ceiling');
  if (graded.fenced) warnings.push('fenced');
  return { ...about, asked, reply, verdict: graded.kind, severity: graded.severity, warnings };
}
