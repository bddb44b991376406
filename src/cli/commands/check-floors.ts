import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { CanaryClient } from '../../canary/client.ts';
import { explainDisputes, shippedUnderOwnPrompt } from '../../canary/disputes.ts';
import { requestFor } from '../../canary/fixture-requests.ts';
import { FixtureRunner } from '../../canary/fixture-runner.ts';
import type { Config } from '../../config/types.ts';
import type { Fixture } from '../../contract/types.ts';
import type { FixtureResult } from '../../models/records.ts';
import { isFailure } from '../../models/run-verdict.ts';
import type { RouteBinding, Upstream } from '../../models/upstreams.ts';
import type { CallModel } from '../../upstream/types.ts';
import { count } from '../output/format.ts';

/** The shipped fixtures whose floors a route's own prompt could dispute, for one model. */
export function disputable({ model }: Upstream, { route }: RouteBinding): Fixture[] {
  return route.fixtures.filter((each) => shippedUnderOwnPrompt(route, each) && !model.skipFixtures.includes(each.id));
}

/** Asks a model those fixtures in the route's prompt, and each that it misses in the built-in one. */
export async function tryFloors(
  upstream: Upstream,
  binding: RouteBinding,
  { config, callModel }: { config: Config; callModel: CallModel },
): Promise<{ ok: boolean; detail: string }> {
  const { retryAfter } = config.canary;
  const { signal } = new AbortController();
  const client = new CanaryClient({ upstream, lane: pLimit(1), callModel, retryAfter, signal, now: Date.now });
  const runner = new FixtureRunner({ upstream, client, runId: randomUUID() });
  const results: FixtureResult[] = [];
  for (const fixture of disputable(upstream, binding)) {
    const question = requestFor(binding, fixture);
    results.push((await runner.excuseIfDisputed(question, await runner.ask(question))).result);
  }
  const missed = results.filter(({ verdict }) => isFailure(verdict)).map(({ fixture }) => fixture);
  const fault = results.find((result) => result.fault && !result.disputed)?.fault;
  const problems = [
    explainDisputes(results),
    missed.length > 0 && `it missed ${missed.join(', ')}, and not by a dispute over the floor`,
    fault && `some went unanswered: ${fault}`,
  ].filter(Boolean);
  const met = `it met ${count(results.length, 'shipped floor')} under the route's own prompt`;
  return { ok: problems.length === 0, detail: problems.join('. Also, ') || met };
}
