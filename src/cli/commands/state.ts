import type { ModelState, State } from '../../admin/state-schema.ts';
import { PROBES } from '../../models/ladder.ts';
import { BAD_VERDICT, COULD_NOT_RUN, type Exit, GOOD } from '../exit.ts';
import { canaryLine, commandLine, type RemoteOptions } from '../options.ts';
import { ago, count, metFaults, runSpan, statusSpan } from '../output/format.ts';
import { out, present, type Span, styled } from '../output/terminal.ts';
import { connect } from '../remote.ts';

const HEALTH = {
  ok: { style: 'green', exit: GOOD },
  degraded: { style: 'yellow', exit: BAD_VERDICT },
  down: { style: 'red', exit: COULD_NOT_RUN },
} as const;

function modelRow([name, { status, weight, strikes, probes, running, lastResult }]: [string, ModelState]): Span[] {
  const wanting = PROBES.filter((probe) => probes[probe] !== 'PASS');
  const passes = `${PROBES.length - wanting.length}/${PROBES.length}`;
  const standing = [
    name,
    statusSpan(status),
    `${weight}`,
    `${strikes}`,
    wanting.length > 0 ? styled('yellow', passes) : passes,
  ];
  if (running) return [...standing, 'now', `${running.done} of ${running.total} answered`];
  return [...standing, ...(lastResult ? [ago(lastResult.finishedAt), runSpan(lastResult)] : ['never', ''])];
}

function advise(options: RemoteOptions, name: string, { status, halt, lastResult, overdue }: ModelState): void {
  if (status === 'active' && !overdue) return;
  if (status === 'suspended') {
    out.line();
    out.say(`Read the evidence on ${name}, and how its unheard sample stands:`);
    out.command(commandLine(options, 'state', name));
    return;
  }
  if (!halt && lastResult && metFaults(lastResult)) {
    out.line();
    out.say(`${name} could not be asked. For the provider's own words:`);
    out.command(commandLine({ config: options.config }, 'check', '--providers'));
    return;
  }
  const recovered = halt && lastResult?.verdict === 'clean' && lastResult.startedAt > halt.at;
  out.line();
  out.say(
    recovered
      ? `${name} has had a clean run since its halt. Read the evidence, then promote it:`
      : `Read the evidence on ${name}, then run it again:`,
  );
  out.command(commandLine(options, 'state', name));
  out.command(
    recovered ? commandLine(options, 'promote', name, '--reason', 'what was fixed') : canaryLine(options, name),
  );
}

function showState(options: RemoteOptions, { status, reasons, store, models, routes, queue }: State): void {
  out.line('Status: ', styled(HEALTH[status].style, status));
  out.table(
    undefined,
    [...reasons, ...store.warnings].map((reason) => ['-', reason]),
    '  ',
  );
  if (status === 'down') return;
  out.line();
  out.table(
    ['MODEL', 'STATUS', 'WEIGHT', 'STRIKES', 'PROBES', 'LAST RUN', 'RESULT'],
    Object.entries(models).map(modelRow),
  );
  for (const [name, { eligible, ineligible, mode, shadow }] of Object.entries(routes)) {
    out.line();
    out.say(`Route ${name} is served by `, eligible.length > 0 ? eligible.join(', ') : styled('red', 'no model'), '.');
    out.table(
      undefined,
      Object.entries(ineligible).map(([model, why]) => [`not ${model}:`, why]),
      '  ',
    );
    if (mode === 'observe') out.say('It only observes: nothing is held, and its fixtures halt no model.');
    if (shadow.length > 0) out.say(`In its shadow, and never delivered: ${shadow.join(', ')}.`);
    if (mode === 'observe' || shadow.length > 0) out.command(commandLine(options, 'report', name));
  }
  for (const [name, model] of Object.entries(models)) advise(options, name, model);
  out.line();
  out.say(queue.open > 0 ? `The manual queue holds ${count(queue.open, 'request')}:` : 'The manual queue is empty.');
  if (queue.open > 0) out.command(commandLine(options, 'queue'));
}

export async function state(options: RemoteOptions): Promise<Exit> {
  const remote = await connect(options);
  present(options, remote.state, (data) => showState(options, data));
  return HEALTH[remote.state.status].exit;
}
