import type { Evidence } from '../../admin/evidence.ts';
import { describeRepeats } from '../../canary/messages.ts';
import { PROBES } from '../../models/ladder.ts';
import type { FixtureResult, Run } from '../../models/records.ts';
import { BAD_VERDICT, type Exit, GOOD } from '../exit.ts';
import { canaryLine, commandLine, type RemoteOptions } from '../options.ts';
import { ago, count, probeSpan, runSpan, statusSpan, when } from '../output/format.ts';
import { out, present, styled } from '../output/terminal.ts';
import { connect, path } from '../remote.ts';
import { showSuspensions, showWayBack } from './suspension.ts';

const RUNS_SHOWN = 8;
/** The rest are only named, so that the way on stays on the screen. */
const MISSES_QUOTED = 1;

/** A disputed miss, and one that awaits its recheck, are stored as unanswered. */
const isMiss = ({ verdict, disputed, repeats }: FixtureResult): boolean =>
  verdict === 'below_floor' || verdict === 'contract_failure' || disputed === true || repeats !== undefined;

function showMisses(misses: FixtureResult[], { fixtures }: Evidence): void {
  for (const miss of misses.slice(0, MISSES_QUOTED)) {
    const { route, fixture, floor, severity, violations, reply, asked, repeats } = miss;
    const current = fixtures.find((each) => each.id === fixture && each.route === route);
    out.heading(`The fixture ${fixture}, on the route ${route}${floor ? `, has the floor ${floor}` : ''}`);
    if (!asked && current) out.say('As it is now, which may not be what was asked:');
    const text = (asked ?? current)?.text;
    if (text !== undefined) out.quote(text);
    const problems = violations.map(({ message }) => message).join(' ');
    out.say(violations.length === 0 ? `The model rated it ${severity}:` : `The reply broke the contract. ${problems}`);
    if (reply) out.quote(reply);
    if (repeats?.length) out.say(styled('bold', describeRepeats(repeats)));
    if (miss.forgiven) out.say('The recheck forgave it.');
    if (miss.disputed) out.say("The route's own prompt disputes this floor: the model met it under the built-in one.");
    if (miss.observed) out.say('The model is only observed there, so this could not strike or halt.');
  }
  const others = misses.slice(MISSES_QUOTED).map(({ fixture }) => fixture);
  if (others.length > 0) out.say(`It also missed ${others.join(', ')}.`);
}

function showRuns(title: string, runs: Run[]): void {
  out.heading(`${title}${runs.length > RUNS_SHOWN ? ` (the latest ${RUNS_SHOWN})` : ''}`);
  if (runs.length === 0) out.line('  None.');
  const rows = runs
    .slice(0, RUNS_SHOWN)
    .map((run) => [ago(run.startedAt), run.unserved ? 'not deployed' : run.trigger, runSpan(run)]);
  out.table(undefined, rows, '  ');
}

function showProbes({ state: { probeReport } }: Evidence): void {
  if (!probeReport) return;
  out.heading(`Probes, ${ago(probeReport.at)}`);
  const { results } = probeReport;
  out.table(
    undefined,
    PROBES.map((probe) => [probe, probeSpan(results[probe].status), results[probe].reason ?? '']),
    '  ',
  );
}

function showWayOn(options: RemoteOptions, { model, state, halt, objection }: Evidence): void {
  if (state.status === 'active') return;
  const promote = ['promote', model, '--reason'];
  out.heading('What next');
  if (halt) {
    out.say('List what it delivered since its last clean run, for a second review:');
    out.command(commandLine(options, 'recall', model));
  }
  if (!objection) {
    out.say('It has had a clean run since the halt, so it may be promoted:');
    out.command(commandLine(options, ...promote, 'what was fixed'));
    return;
  }
  out.say(`${objection} Once the cause is fixed, run the canary${halt ? ', then promote' : ''}:`);
  out.command(canaryLine(options, model));
  if (halt) out.command(commandLine(options, ...promote, 'what was fixed'));
  out.say('Or overrule the evidence. The audit log records that you did:');
  out.command(commandLine(options, ...promote, 'why it is safe', '--force'));
}

export function showEvidence(options: RemoteOptions, evidence: Evidence): void {
  const { model, provider, id, state, halt, runs } = evidence;
  const standing = `, with weight ${state.weight} and ${count(state.strikes, 'strike')}.`;
  out.say(styled('bold', model), ` (${id} at ${provider}) is `, statusSpan(state.status), standing);
  if (state.running) out.say(`A run is under way: ${state.running.done} of ${state.running.total} answered.`);
  if (state.circuit === 'open') out.say('Its circuit is open after faults, and closes by itself.');
  if (halt) {
    out.say(`${halt.by ?? 'The canary'} halted it ${when(halt.at)}: ${halt.reason}`);
    showMisses(halt.evidence, evidence);
    showRuns(
      'Runs since the halt',
      runs.filter(({ startedAt }) => startedAt > halt.at),
    );
  } else {
    showMisses(runs[0]?.results.filter(isMiss) ?? [], evidence);
    showRuns('Runs', runs);
    showProbes(evidence);
  }
  showSuspensions(evidence);
  (state.status === 'suspended' ? showWayBack : showWayOn)(options, evidence);
}

export async function stateOfModel(model: string, options: RemoteOptions): Promise<Exit> {
  const evidence = await (await connect(options)).admin<Evidence>(path`/models/${model}`);
  present(options, evidence, (data) => showEvidence(options, data));
  return evidence.state.status === 'active' ? GOOD : BAD_VERDICT;
}
