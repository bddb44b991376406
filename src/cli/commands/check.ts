import { shippedUnderOwnPrompt } from '../../canary/disputes.ts';
import { statedDisputes } from '../../canary/prompt-rubric.ts';
import { checkExposure } from '../../config/access.ts';
import { ConfigError } from '../../config/error.ts';
import { loadConfig } from '../../config/load.ts';
import type { Config, Route } from '../../config/types.ts';
import { describeRedis } from '../../store/redis/describe.ts';
import { BAD_VERDICT, type Exit, GOOD } from '../exit.ts';
import { type Options, sourceOf } from '../options.ts';
import { count } from '../output/format.ts';
import { aside, out, present, styled } from '../output/terminal.ts';
import type { Finding, Trials } from './check-trials.ts';

function describeRoute({ name, models, fallback, contract, fixtures }: Route): Finding {
  const checks = contract ? `the contract ${contract.name}, ${count(fixtures.length, 'fixture')}` : 'no contract';
  return {
    subject: `route ${name}`,
    ok: true,
    detail: `${count(models.length + fallback.length, 'model')}, ${checks}`,
  };
}

/** What can be said, with no model, of shipped floors under a route's own prompt. */
function describeFloors(route: Route): Finding[] {
  if (!route.fixtures.some((fixture) => shippedUnderOwnPrompt(route, fixture))) return [];
  const stated = statedDisputes(route).map(
    ({ fixture, floor, level }) => `${fixture} (${level} there, floor ${floor})`,
  );
  const found =
    stated.length > 0
      ? `its prompt seems to dispute the floor of ${stated.join(', ')}`
      : 'its prompt is its own, and the shipped floors were written for the built-in one';
  return [
    {
      subject: `floors of ${route.name}`,
      ok: true,
      warning: true,
      detail: `${found}; check --providers asks the models`,
    },
  ];
}

async function loadChecked(options: Options): Promise<Config | ConfigError> {
  try {
    const config = await loadConfig(sourceOf(options));
    checkExposure(config);
    return config;
  } catch (error) {
    if (error instanceof ConfigError) return error;
    throw error;
  }
}

export async function check(options: Options & Trials): Promise<Exit> {
  const config = await loadChecked(options);
  if (config instanceof ConfigError) {
    for (const mistake of config.mistakes) aside.say(styled('red', mistake));
    if (options.json) out.json({ ok: false, mistakes: config.mistakes, checks: [] }, 2);
    return BAD_VERDICT;
  }
  const { store } = config;
  aside.line(styled('dim', store.kind === 'redis' ? describeRedis(store) : `The embedded store in ${store.dir}`));
  const checks: Finding[] = [
    { subject: 'configuration', ok: true, detail: config.file ?? 'from the environment' },
    ...[...config.routes.values()].flatMap((route) => [describeRoute(route), ...describeFloors(route)]),
  ];
  if (options.providers || options.alerts || options.store)
    checks.push(...(await (await import('./check-trials.ts')).makeTrials(config, options)));
  const ok = checks.every((finding) => finding.ok);
  present(options, { ok, mistakes: [], checks }, () => {
    const rows = checks.map((each) => [
      each.warning ? styled('yellow', 'note') : each.ok ? styled('green', 'ok') : styled('red', 'FAILED'),
      each.subject,
      each.detail,
    ]);
    out.table(undefined, rows);
  });
  return ok ? GOOD : BAD_VERDICT;
}
