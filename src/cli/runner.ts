import { pino } from 'pino';
import type { App } from '../app/assemble.ts';
import { Service } from '../app/service.ts';
import { openTracing } from '../app/tracing.ts';
import { CanaryStopped, type ManualRun } from '../canary/canary.ts';
import { CassetteError, openCassetteFile } from '../canary/cassette-file.ts';
import { loadConfig } from '../config/load.ts';
import { suggest } from '../config/suggest.ts';
import type { Upstream } from '../models/upstreams.ts';
import { LeaseLost } from '../store/lease.ts';
import { CannotRun, interruption } from './exit.ts';
import { type Options, sourceOf } from './options.ts';
import { ago, count } from './output/format.ts';
import { progressBars } from './output/progress.ts';
import { aside, styled } from './output/terminal.ts';

export type RunOptions = Options & { model?: string[]; cassette?: string };

/** The service's warnings, such as an alert that could not be sent. A run's own result is the command's to print. */
export const warnings = pino(
  { level: 'warn', base: null, timestamp: false },
  {
    write(line) {
      const { level: _, msg, ...fields } = JSON.parse(line) as Record<string, unknown>;
      if (!('verdict' in fields)) aside.say(styled('yellow', `${msg} ${JSON.stringify(fields)}`));
    },
  },
);

/** Does `work` with the chosen models, on the configured store and with no server. */
export async function withModels<Result>(
  options: RunOptions,
  ifInterrupted: string,
  work: (app: App, upstreams: Upstream[]) => Promise<Result>,
): Promise<Result> {
  const config = await loadConfig(sourceOf(options));
  const known = [...config.models.keys()];
  const names = [...new Set(options.model ?? known)];
  const unknown = names.find((name) => !config.models.has(name));
  if (unknown !== undefined) throw new CannotRun(`There is no model "${unknown}"; ${suggest(unknown, known)}`);

  const interrupted = interruption();
  const tracing = await openTracing(process.env, warnings);
  const service = await Service.open(config, { log: warnings, tracing, now: Date.now, random: Math.random });
  const { app } = service;
  void interrupted.then(() => app.canary.stop());
  try {
    aside.line(styled('dim', app.store.description));
    for (const warning of app.storeWarnings) aside.say(styled('yellow', warning));
    return await work(
      app,
      names.map((name) => app.registry.upstreams.get(name) as Upstream),
    );
  } catch (error) {
    if (error instanceof CanaryStopped) throw new CannotRun(ifInterrupted);
    throw error instanceof CassetteError || error instanceof LeaseLost ? new CannotRun(error.message) : error;
  } finally {
    await service.close();
    aside.status([]);
  }
}

/** Does `work` for each of the chosen models side by side, with a progress bar for each. */
export function forEachModel<Result>(
  options: RunOptions,
  work: (app: App, upstream: Upstream, demand: ManualRun) => Promise<Result>,
): Promise<Result[]> {
  return withModels(options, 'Interrupted. Run it again to go on from here.', async (app, upstreams) => {
    await app.registry.visit();
    const cassette = options.cassette === undefined ? undefined : await openCassetteFile(options.cassette, Date.now());
    let waited = false;
    const onWait = (): void => {
      if (!waited) aside.say('Waiting for another runner on this store. One that was killed gives way within seconds.');
      waited = true;
    };
    const demand = { cassette, onWait, onProgress: progressBars(upstreams.map(({ model }) => model.name)) };
    const results = await Promise.all(upstreams.map((upstream) => work(app, upstream, demand)));
    if (cassette) {
      const age = cassette.replayed > 0 ? `, from a recording begun ${ago(cassette.startedAt)}` : '';
      aside.say(`Replayed ${count(cassette.replayed, 'call')} of ${options.cassette}${age}.`);
    }
    return results;
  });
}
