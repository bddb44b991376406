import type { RunReport } from '../../admin/run-report.ts';
import { BAD_VERDICT, CannotRun, COULD_NOT_RUN, type Exit, GOOD } from '../exit.ts';
import { commandLine, type RemoteOptions } from '../options.ts';
import { metFaults, runSpan, statusSpan } from '../output/format.ts';
import { aside, out, styled } from '../output/terminal.ts';
import { connect } from '../remote.ts';
import type { RunOptions } from '../runner.ts';

type CanaryOptions = RunOptions & RemoteOptions & { remote?: boolean; dryRun?: boolean; repeat?: string };

interface Ran {
  report: RunReport;
  /** Why the model is halted, if it is and that is known here. */
  halt?: string | undefined;
  /** It failed questions that no gateway asks, which bars only this configuration. */
  barred?: boolean;
}

async function runHere(options: RunOptions): Promise<Ran[]> {
  const [{ forEachModel }, { runReport }, { unservedFailure }] = await Promise.all([
    import('../runner.ts'),
    import('../../admin/run-report.ts'),
    import('../../models/apply-run.ts'),
  ]);
  return forEachModel(options, async (app, upstream, demand) => {
    const run = await app.canary.runOnce(upstream, demand);
    return {
      report: await runReport(app, upstream, run),
      halt: (await app.registry.snapshot()).of(upstream.model).halts[0]?.reason,
      barred: unservedFailure(app.registry.isServed, upstream, run) !== undefined,
    };
  });
}

async function runOnGateway(options: CanaryOptions): Promise<Ran[]> {
  const remote = await connect(options);
  const reports: RunReport[] = [];
  for (const model of new Set(options.model ?? [undefined])) {
    aside.status([[`The gateway is running ${model ?? 'every model'}…`]]);
    const request = { method: 'POST', body: { model }, patient: true } as const;
    reports.push(...(await remote.admin<{ runs: RunReport[] }>('/canary', request)).runs);
  }
  aside.status([]);
  return reports.map((report) => ({ report, halt: remote.state.models[report.model]?.halt?.reason }));
}

function explain(next: RemoteOptions, { report, halt = '', barred }: Ran): void {
  const { model, halted, verdict, fault, contractFailures, directionFailures, strikes, disputed } = report;
  if (halted) {
    const clean = verdict === 'clean';
    const way = clean ? 'This run was clean, but only a promotion lifts a halt:' : 'For the evidence and the way back:';
    aside.say(styled('red', `${model} is halted.`), ` ${[halt, way].filter(Boolean).join(' ')}`);
    const words = clean ? ['promote', model, '--reason', 'what was fixed'] : ['state', model];
    aside.command(commandLine(next, ...words));
  } else if (barred) {
    aside.say(
      styled('red', `${model} failed under this configuration, which no gateway has served.`),
      ' It is unproven under this one until a clean run, and is not halted. For the evidence:',
    );
    aside.command(commandLine(next, 'state', model));
  } else if (disputed) aside.say(styled('yellow', `${model} is not halted, and not proven:`), ` ${fault}.`);
  else if (metFaults(report)) {
    aside.say(styled('yellow', `${model} got no verdict:`), ` ${fault}. For the provider's own words:`);
    aside.command(commandLine({ config: next.config }, 'check', '--providers'));
  } else if (contractFailures > 0 && strikes > 0)
    aside.say(styled('yellow', `${model} has a strike.`), ' A contract failure in its next run halts it.');
  else if (contractFailures + directionFailures > 0)
    aside.say(styled('yellow', `${model} missed fixtures where it is only observed,`), ' so nothing struck or halted.');
}

export async function canary(options: CanaryOptions): Promise<Exit> {
  const remote = options.remote || options.url !== undefined;
  if (!remote && options.as !== undefined) throw new CannotRun('--as goes with --remote or --url.');
  if (options.dryRun) return (await import('./dry-run.ts')).dryRun(options, remote);
  if (options.repeat !== undefined) throw new CannotRun('--repeat goes with --dry-run.');
  const ran = await (remote ? runOnGateway(options) : runHere(options));
  const reports = ran.map(({ report }) => report);
  if (options.json || !out.interactive) for (const report of reports) out.json(report);
  else {
    const rows = reports.map((run) => [
      run.model,
      statusSpan(run.status),
      `${run.weight}`,
      `${run.strikes}`,
      runSpan(run),
    ]);
    out.table(['MODEL', 'STATUS', 'WEIGHT', 'STRIKES', 'RUN'], rows);
  }
  for (const each of ran) explain({ ...options, local: !remote }, each);
  if (ran.some(({ report, barred }) => report.halted || report.disputed || barred)) return BAD_VERDICT;
  return reports.some(metFaults) ? COULD_NOT_RUN : GOOD;
}
