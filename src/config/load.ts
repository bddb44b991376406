import { dirname, resolve } from 'node:path';
import { isObject } from '../json/object.ts';
import { hostOf } from './access.ts';
import { checkAlerts } from './alerts.ts';
import { authOf, checkClientLimits } from './auth.ts';
import { ConfigPath } from './config-path.ts';
import { proxyOf, settingsFromEnvironment, withFillIns } from './environment.ts';
import { readData } from './files.ts';
import { configFileOf, type Source } from './find.ts';
import { modelsOf } from './models.ts';
import { checkJobs } from './route-checks.ts';
import { routesOf } from './routes.ts';
import { ConfigFile } from './schema.ts';
import { validate } from './shape.ts';
import { STATE_FOLDER, storeOf } from './store.ts';
import { canaryOf, limitsOf, timeoutsOf } from './tuning.ts';
import type { Config, Model } from './types.ts';
import { httpUrl, withoutTrailingSlash } from './url.ts';
import { fillVariables } from './variables.ts';

/** Reads the given file, else canarygate.yaml in `cwd`, else the environment alone. Nothing is cached between calls. */
export async function loadConfig({ file, env, cwd }: Source): Promise<Config> {
  const root = ConfigPath.root(() => undefined);
  const path = configFileOf({ file, env, cwd });
  if (path === undefined) return build(settingsFromEnvironment(env, root), root, { env, cwd });
  const source = readData(path, root);
  if (!source) throw root.error();
  return build(source.value, source.place, { file: path, env, cwd: dirname(path) });
}

/** The configuration for what a file would hold, given as an object. */
export function configOf(value: unknown, { env, cwd }: Omit<Source, 'file'>): Promise<Config> {
  return build(
    value,
    ConfigPath.root(() => undefined),
    { env, cwd },
  );
}

async function build(value: unknown, root: ConfigPath, { file, env, cwd }: Source): Promise<Config> {
  if (!isObject(value)) {
    root.addIssue('expected a map with providers, models and routes; `canarygate init` writes one');
    throw root.error();
  }
  const written = Object.fromEntries(Object.entries(value).filter(([key]) => !key.startsWith('x-')));
  const settings = validate(ConfigFile, fillVariables(withFillIns(written, env, root), env, root), root);
  if (!settings) throw root.error();

  const { listen, alerts, log } = settings;
  const store = storeOf(settings.store, cwd, root.at('store'));
  const auth = authOf(settings.auth, root.at('auth'));
  checkAlerts(alerts, root.at('alerts'));
  const models = modelsOf(settings, root);
  const publicUrl = settings.publicUrl ? httpUrl(settings.publicUrl, root.at('publicUrl')) : undefined;
  const config: Config = {
    file,
    listen: { host: hostOf(listen.host, root.at('listen', 'host')), port: listen.port },
    store,
    stateDir: store.kind === 'embedded' ? store.dir : resolve(cwd, STATE_FOLDER),
    auth,
    // A model is missing only where a mistake has been recorded.
    models: models as Map<string, Model>,
    routes: await routesOf(settings.routes, models, cwd, root),
    timeouts: timeoutsOf(settings.timeouts, root.at('timeouts')),
    canary: canaryOf(settings.canary, root.at('canary')),
    limits: limitsOf(settings.limits, root.at('limits')),
    alerts,
    publicUrl: publicUrl && withoutTrailingSlash(publicUrl),
    log,
    proxy: proxyOf(env, root),
  };
  checkJobs(config, root.at('routes'));
  checkClientLimits(config, root.at('auth', 'clients'));
  if (root.mistakeCount > 0) throw root.error();
  return config;
}
