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
  const checks = [
    { subject: 'configuration', ok: true, detail: config.file ?? 'from the environment' },
    ...[...config.routes.values()].map(describeRoute),
  ];
  if (options.providers || options.alerts || options.store)
    checks.push(...(await (await import('./check-trials.ts')).makeTrials(config, options)));
  const ok = checks.every((finding) => finding.ok);
  present(options, { ok, mistakes: [], checks }, () => {
    const rows = checks.map((each) => [
      each.ok ? styled('green', 'ok') : styled('red', 'FAILED'),
      each.subject,
      each.detail,
    ]);
    out.table(undefined, rows);
  });
  return ok ? GOOD : BAD_VERDICT;
}
