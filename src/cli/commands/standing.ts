import type { Evidence } from '../../admin/evidence.ts';
import type { State } from '../../admin/state-schema.ts';
import type { Changed } from '../../http/admin-models.ts';
import { BAD_VERDICT, type Exit, GOOD } from '../exit.ts';
import { commandLine, type RemoteOptions } from '../options.ts';
import { count, statusSpan } from '../output/format.ts';
import { aside, out, present, styled } from '../output/terminal.ts';
import { connect, path, Refusal } from '../remote.ts';
import { showEvidence } from './evidence.ts';

type Act = RemoteOptions & { reason: string };

export async function promote(model: string, options: Act & { force?: boolean; relearn?: boolean }): Promise<Exit> {
  const remote = await connect(options);
  const { reason, force, relearn } = options;
  try {
    const changed = await remote.admin<Changed>('/promote', {
      method: 'POST',
      body: { model, reason, force, relearn },
    });
    present(options, changed, ({ status, weight, sameEndpoint }) => {
      out.say(`${model} is `, statusSpan(status), `, with weight ${weight}. Each clean run adds to that.`);
      for (const twin of sameEndpoint.filter((name) => remote.state.models[name]?.halted))
        out.say(`${twin} is the same endpoint, so the halt is lifted from it too.`);
      if (remote.state.queue.open === 0) return;
      out.say(`The queue holds ${count(remote.state.queue.open, 'request')}. To retry those that found no model:`);
      out.command(commandLine(options, 'queue', 'retry', '--all', '--reason', 'no_eligible_model'));
    });
    return GOOD;
  } catch (error) {
    if (options.json || !(error instanceof Refusal) || error.code !== 'promotion_unsupported') throw error;
    showEvidence(options, await remote.admin<Evidence>(path`/models/${model}`));
    out.line();
    aside.say(styled('red', `${model} was not promoted.`));
    return BAD_VERDICT;
  }
}

function routesLeftEmpty({ routes }: State, halted: string[]): string[] {
  return Object.entries(routes)
    .filter(([, { eligible }]) => eligible.length > 0 && eligible.every((model) => halted.includes(model)))
    .map(([name]) => name);
}

export async function halt(model: string, options: Act): Promise<Exit> {
  const remote = await connect(options);
  const changed = await remote.admin<Changed>('/halt', { method: 'POST', body: { model, reason: options.reason } });
  for (const twin of changed.sameEndpoint)
    aside.say(styled('yellow', `${twin} is the same endpoint, so it is halted too.`));
  for (const route of routesLeftEmpty(remote.state, [model, ...changed.sameEndpoint]))
    aside.say(styled('yellow', `No model may serve the route ${route} now.`));
  present(options, changed, ({ status }) => {
    out.say(
      `${model} is `,
      statusSpan(status),
      ' until a person promotes it. To list what it delivered since its last clean run:',
    );
    out.command(commandLine(options, 'recall', model));
  });
  return GOOD;
}
