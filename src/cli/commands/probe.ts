import { JOBS, type Job } from '../../config/jobs.ts';
import type { Model } from '../../config/types.ts';
import { ladder, PROBES } from '../../models/ladder.ts';
import type { ProbeReport } from '../../models/records.ts';
import { matrixOf } from '../../models/snapshot.ts';
import { BAD_VERDICT, COULD_NOT_RUN, type Exit, GOOD } from '../exit.ts';
import { count, probeSpan } from '../output/format.ts';
import { aside, out, type Span, styled } from '../output/terminal.ts';
import { forEachModel, type RunOptions } from '../runner.ts';

interface Probed extends ProbeReport {
  model: Model;
  halted: boolean;
}

/** The job as this model may do it, in words; undefined if it may not. */
function allowance(probed: Probed, job: Job): string | undefined {
  const longest = ladder(matrixOf(probed))[job];
  if (probed.halted || longest === 0) return undefined;
  return Number.isFinite(longest) ? `${job} up to ${count(longest, 'character')}` : job;
}

function rowsOf({ model, results, version }: Probed): object[] {
  return PROBES.map((probe) => ({
    route: model.provider.name,
    model: model.name,
    probe,
    status: results[probe].status,
    reason: results[probe].reason ?? null,
    slowest_s: results[probe].slowestMs / 1000,
    probe_version: version,
    fences: results[probe].fences,
  }));
}

function notesOn({ model, results }: Probed): Span[][] {
  return PROBES.flatMap((probe) => {
    const { reason, fences } = results[probe];
    const note = reason ?? (fences > 0 ? 'right, but in a Markdown fence' : undefined);
    return note ? [[model.name, probe, note]] : [];
  });
}

function showMatrix(all: Probed[]): void {
  const rows = all.map((probed) => {
    const results = PROBES.map((probe) => probed.results[probe]);
    const slowest = Math.max(...results.map(({ slowestMs }) => slowestMs));
    const jobs = JOBS.flatMap((job) => allowance(probed, job) ?? []).join(', ');
    const mayDo = jobs || styled('red', probed.halted ? 'nothing: halted' : 'nothing');
    return [
      probed.model.name,
      ...results.map(({ status }) => probeSpan(status)),
      `${(slowest / 1000).toFixed(1)} s`,
      mayDo,
    ];
  });
  out.table(['MODEL', ...PROBES.map((probe) => probe.toUpperCase()), 'SLOWEST', 'MAY DO'], rows);
  const notes = all.flatMap(notesOn);
  if (notes.length > 0) out.line();
  out.table(undefined, notes);
}

export async function probe(options: RunOptions & { require?: Job }): Promise<Exit> {
  const all = await forEachModel(options, async (app, upstream, demand): Promise<Probed> => {
    const report = await app.canary.probeOnce(upstream, demand);
    const { halted } = (await app.registry.snapshot()).of(upstream.model).standing;
    return { ...report, model: upstream.model, halted };
  });
  if (options.json || !out.interactive) out.json(all.flatMap(rowsOf), 2);
  else showMatrix(all);

  const unknown = all.filter(({ results }) => PROBES.some((name) => results[name].status === 'UNKNOWN'));
  if (unknown.length > 0)
    aside.say(styled('yellow', `Probes went unanswered for ${unknown.map(({ model }) => model.name).join(', ')}.`));
  const { require: job } = options;
  if (!job) return unknown.length > 0 ? COULD_NOT_RUN : GOOD;
  const fit = all.filter((probed) => allowance(probed, job));
  for (const probed of fit) aside.say(`${probed.model.name} may do ${allowance(probed, job)}.`);
  if (fit.length > 0) return GOOD;
  aside.say(styled('red', `No model${all.some(({ halted }) => halted) ? ' that is not halted' : ''} may do ${job}.`));
  return BAD_VERDICT;
}
