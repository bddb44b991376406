import { speaks } from '../config/api.ts';
import type { Route } from '../config/types.ts';
import { checkFixture, grade } from '../contract/grade.ts';
import type { Contract, Fixture } from '../contract/types.ts';
import { loadAdded } from '../fixtures/added.ts';
import { mapInSlices } from '../json/map-in-slices.ts';
import type { RunPass } from '../models/canary-state.ts';
import type { Asked, FixtureResult, Repeat } from '../models/records.ts';
import type { RouteBinding, Upstream } from '../models/upstreams.ts';
import { fixtureRequest } from '../protocol/fixture.ts';
import { protocolNamed } from '../protocol/index.ts';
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
  observed: boolean;
  protocol: Protocol;
  body: Body;
}

/** Of a prompt or a reply, as kept in a run's evidence. */
const EVIDENCE_CHARS = 20_000;
const REPEAT_CHARS = 4000;

export const STEPPED = 'it called a tool and gave no final answer';
const UNCHECKED = 'its request declares no schema, so its reply could not be judged';

/** Only a name of ours is quoted, since this is shown to anyone. */
function explain({ summary, param }: Fault, { settings }: Protocol): string {
  if (!param || !settings.has(param)) return summary;
  return `${summary}. To drop ${param}, give the model params: { ${param}: null }`;
}

/** A recorded request is asked in the API that it came in. */
export function requestFor({ route, observed, protocol: usual }: RouteBinding, fixture: Fixture): FixtureRequest {
  const protocol = fixture.request ? protocolNamed(fixture.api) : usual;
  const body = fixtureRequest(protocol, route.prompt, fixture);
  const advisory = fixture.advisory === true;
  return { route, contract: route.contract as Contract, fixture, advisory, observed, protocol, body };
}

/**
 * Every fixture of every route that a model serves or shadows, less its waivers and those in an API that it lacks. Those
 * that can halt come first, by their floors, so that a downgrade shows at once.
 */
export async function loadFixtureRequests(
  store: Store,
  { model, bindings: all }: Upstream,
  pass?: RunPass,
): Promise<FixtureRequest[]> {
  const bindings = all.filter(({ route }) => pass?.routes?.includes(route.name) ?? true);
  const added = await loadAdded(store, (each) => bindings.some(({ route }) => route.name === each.route));
  // An exported fixture stays advisory until it is confirmed, whatever its file says.
  const unconfirmed = new Set(added.filter((each) => each.added.status === 'advisory').map((each) => each.added.id));
  const fits = ({ protocol, body }: FixtureRequest): boolean =>
    model.maxPromptChars === undefined ||
    !requestOf(protocol, withNonce(protocol, body, '')).longerThan(model.maxPromptChars);
  const questions = await mapInSlices(bindings, async (binding) => {
    const { route } = binding;
    const question = (fixture: Fixture): FixtureRequest =>
      requestFor(binding, unconfirmed.has(fixture.id) ? { ...fixture, advisory: true } : fixture);
    // An added fixture may predate this contract, or be longer than anything that this model is sent.
    const own = added
      .filter((each) => each.added.route === route.name && !checkFixture(route.contract as Contract, each.fixture))
      .map((each) => question(each.fixture));
    const fitting = await mapInSlices(own, fits);
    return [...route.fixtures.map(question), ...own.filter((_question, index) => fitting[index])];
  });
  const urgency = ({ contract, fixture, advisory }: FixtureRequest): number =>
    advisory ? -2 : contract.levels.indexOf(fixture.floor ?? '');
  const ordered = questions
    .flat()
    .filter(({ fixture, protocol }) => !model.skipFixtures.includes(fixture.id) && speaks(model, protocol.name))
    .sort((a, b) => Number(a.observed) - Number(b.observed) || urgency(b) - urgency(a));
  // Each further try starts elsewhere, so that a few fixtures that always fault cannot keep the rest from being asked.
  const start = ((pass?.runs ?? 0) * 3) % (ordered.length || 1);
  return [...ordered.slice(start), ...ordered.slice(0, start)];
}

export function isResultOf({ route, fixture }: FixtureRequest, result: FixtureResult): boolean {
  return result.route === route.name && result.fixture === fixture.id;
}

export function repeatOf({ verdict, severity, fault, reply }: FixtureResult): Repeat {
  return { verdict, severity, fault, reply: reply?.slice(0, REPEAT_CHARS) };
}

/** A fixture's diff or input, or the end of its recorded request. */
export function askedOf({ fixture, protocol, body }: FixtureRequest): Asked {
  const text = (fixture.request ? undefined : (fixture.diff ?? fixture.input)) ?? requestOf(protocol, body).text();
  return { path: fixture.path, text: text.slice(-EVIDENCE_CHARS) };
}

export function resultOf({ model }: Upstream, question: FixtureRequest, outcome: CompletedOutcome): FixtureResult {
  const { route, contract, fixture, advisory, observed, protocol, body } = question;
  const about = {
    route: route.name,
    fixture: fixture.id,
    advisory,
    observed: observed || undefined,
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
  const judged = judgeOutcome(contract, model, requestOf(protocol, body), outcome);
  if (judged.kind === 'pass' && judged.judged !== 'payload')
    return { ...about, reply, verdict: 'unanswered', fault: judged.judged === 'step' ? STEPPED : UNCHECKED };
  const graded = grade(contract, fixture, judged);
  const asked = graded.kind === 'pass' ? undefined : askedOf(question);
  if (graded.kind === 'contract_failure')
    return { ...about, asked, reply, verdict: graded.kind, violations: graded.violations };
  const warnings: FixtureResult['warnings'] = [];
  if (graded.kind === 'pass' && graded.aboveCeiling) warnings.push('above_ceiling');
  if (graded.fenced) warnings.push('fenced');
  return { ...about, asked, reply, verdict: graded.kind, severity: graded.severity, warnings };
}
