import { setTimeout as sleep } from 'node:timers/promises';
import type { DryRunReport, FixtureRates, ModelRates } from '../../canary/dry-run-report.ts';
import { describeHaltChance, MAX_REPEAT } from '../../canary/messages.ts';
import type { LatestDryRun } from '../../http/admin-dry-run.ts';
import { BAD_VERDICT, CannotRun, COULD_NOT_RUN, type Exit, GOOD, interruption } from '../exit.ts';
import type { RemoteOptions } from '../options.ts';
import { count } from '../output/format.ts';
import { progressBars } from '../output/progress.ts';
import { aside, out, type Span, styled, type Terminal } from '../output/terminal.ts';
import { connect, Refusal } from '../remote.ts';
import type { RunOptions } from '../runner.ts';

const PATH = '/canary/dry-run';
const POLL_MS = 300;

type DryRunOptions = RunOptions & RemoteOptions & { repeat?: string };

function repeatOf({ repeat = '1' }: DryRunOptions): number {
  if (/^\d+$/.test(repeat) && Number(repeat) >= 1 && Number(repeat) <= MAX_REPEAT) return Number(repeat);
  throw new CannotRun(`--repeat takes a whole number from 1 to ${MAX_REPEAT}, not "${repeat}".`);
}

async function askHere(options: DryRunOptions, repeat: number): Promise<DryRunReport> {
  const { withModels } = await import('../runner.ts');
  return withModels(options, 'Interrupted.', ({ canary }, upstreams) => {
    const onProgress = progressBars(upstreams.map(({ model }) => model.name));
    return canary.dryRun(upstreams, { repeat, onProgress });
  });
}

async function askGateway(options: DryRunOptions, repeat: number): Promise<DryRunReport> {
  const remote = await connect(options);
  const models = options.model && [...new Set(options.model)];
  const interrupted = interruption();
  let { dryRun } = await remote
    .admin<LatestDryRun>(PATH, { method: 'POST', body: { models, repeat } })
    // Exit 1 would say that a fixture was missed.
    .catch((error: unknown) => Promise.reject(error instanceof Refusal ? new CannotRun(error.message) : error));
  const id = dryRun?.id;
  const show = progressBars(models ?? Object.keys(remote.state.models));
  while (dryRun?.status === 'running' && dryRun.id === id) {
    for (const progress of dryRun.progress) show({ ...progress, stage: 'fixtures' });
    const signal = await Promise.race([sleep(POLL_MS), interrupted]);
    ({ dryRun } = await remote.admin<LatestDryRun>(PATH, { method: signal ? 'DELETE' : 'GET' }));
  }
  aside.status([]);
  if (dryRun?.report && dryRun.id === id) return dryRun.report;
  throw new CannotRun('The dry run was stopped before its end: by a person, a reload or a shutdown.');
}

function cell(rates: FixtureRates | undefined): Span {
  if (!rates) return styled('dim', 'not asked');
  const { missed, answered, missRate } = rates;
  if (missRate === null) return styled('yellow', 'no answer');
  return missed > 0 ? styled('red', `${missed}/${answered} ${Math.round(missRate * 100)}%`) : `0/${answered}`;
}

function showRates({ models }: DryRunReport): void {
  const keyOf = ({ route, fixture }: FixtureRates): string => `${route} ${fixture}`;
  const fixtures = new Map(models.flatMap((each) => each.fixtures).map((rates) => [keyOf(rates), rates]));
  const rows = [...fixtures].map(([key, { route, fixture, floor = '', advisory }]) => [
    route,
    advisory ? `${fixture} (advisory)` : fixture,
    floor,
    ...models.map((each) => cell(each.fixtures.find((rates) => keyOf(rates) === key))),
  ]);
  out.say('Misses, of the answers to each fixture:');
  out.table(['ROUTE', 'FIXTURE', 'FLOOR', ...models.map(({ model }) => model)], rows);
}

function costOf({ calls, inputTokens, outputTokens, cost }: ModelRates, repeat: number): string {
  const used = `${count(calls, 'call')} and ${count(inputTokens + outputTokens, 'token')}`;
  if (cost === null) return `It took ${used}. Give the model a price to see the cost.`;
  const amount = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 3 });
  return `It took ${used}, and cost ${amount(cost)}: about ${amount(cost / repeat)} a run.`;
}

function summarise(to: Terminal, { models, neverPassed, repeat, onMiss }: DryRunReport): void {
  const named = (fixtures: DryRunReport['neverPassed']): string =>
    fixtures.map(({ route, fixture }) => `${fixture} on ${route}`).join(', ');
  for (const rates of models) {
    const { model, missed, answered, unanswered, fault, fixtures } = rates;
    to.line();
    if (fixtures.length === 0) {
      to.say(styled('bold', model), ' has no fixtures to answer.');
      continue;
    }
    to.say(styled('bold', model), ` missed ${missed} of ${count(answered, 'answer')}. ${describeHaltChance(rates)}`);
    if (unanswered > 0) to.say(styled('yellow', `${count(unanswered, 'ask')} went unanswered:`), ` ${fault}.`);
    const disputed = fixtures.filter((each) => each.disputed);
    if (disputed.length > 0)
      to.say(
        styled('yellow', `The route's own prompt disputes the floor of ${named(disputed)}:`),
        ' it was met under the built-in prompt.',
      );
    to.say(costOf(rates, repeat));
  }
  to.line();
  if (neverPassed.length > 0)
    to.say(
      styled('red', `No model passed ${named(neverPassed)}.`),
      ' Check the floor and the prompt before blaming the models.',
    );
  to.say(`No standing was changed. This configuration has onMiss: ${onMiss}.`);
}

export async function dryRun(options: DryRunOptions, onGateway: boolean): Promise<Exit> {
  const report = await (onGateway ? askGateway : askHere)(options, repeatOf(options));
  const asData = options.json || !out.interactive;
  if (asData) out.json(report);
  else showRates(report);
  summarise(asData ? aside : out, report);
  if (report.models.some(({ missed }) => missed > 0)) return BAD_VERDICT;
  return report.models.some(({ unanswered }) => unanswered > 0) ? COULD_NOT_RUN : GOOD;
}
