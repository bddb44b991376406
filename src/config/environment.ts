import { isObject } from '../json/object.ts';
import type { ConfigPath } from './config-path.ts';
import { ConfigError } from './error.ts';
import type { Config } from './types.ts';
import { type Environment, literal, variable } from './variables.ts';

const NOTHING_SET =
  'Set CANARY_BASE_URL (such as https://openrouter.ai/api/v1) and CANARY_MODELS (such as model-a,model-b), ' +
  'or write canarygate.yaml with `canarygate init`. `canarygate demo` needs neither.';

/** Each variable, the key that it fills, and the keys beside it whose presence means that the file has decided. */
const FILL_INS: { name: string; path: [string, string, string?]; unless?: string[] }[] = [
  { name: 'HOST', path: ['listen', 'host'] },
  { name: 'PORT', path: ['listen', 'port'] },
  { name: 'REDIS_URL', path: ['store', 'redis'], unless: ['dir', 'sentinel', 'cluster'] },
  { name: 'GATEWAY_API_KEY', path: ['auth', 'clients', 'client'] },
  { name: 'ADMIN_TOKEN', path: ['auth', 'admins', 'admin'] },
  { name: 'LOG_LEVEL', path: ['log', 'level'] },
];

/** What a file would say for the CANARY_* variables. */
export function settingsFromEnvironment(env: Environment, root: ConfigPath): unknown {
  const missing = ['CANARY_BASE_URL', 'CANARY_MODELS'].filter((name) => !variable(env, name));
  if (missing.length > 0) {
    const cause = missing.length === 1 ? `${missing[0]} is not set` : 'There is no configuration';
    throw new ConfigError(`${cause}. ${NOTHING_SET}`);
  }
  const names = (env.CANARY_MODELS ?? '')
    .split(',')
    .map((name) => name.trim())
    .filter(Boolean);
  root.at('providers', 'default', 'baseUrl').standsFor('CANARY_BASE_URL');
  root.at('providers', 'default', 'apiKey').standsFor('CANARY_API_KEY');
  root.at('models').standsFor('CANARY_MODELS');
  root.at('routes', 'review', 'models').standsFor('CANARY_MODELS');
  return {
    providers: { default: { baseUrl: `\${CANARY_BASE_URL}`, apiKey: `\${CANARY_API_KEY:-}` } },
    models: Object.fromEntries(names.map((name) => [name, { provider: 'default' }])),
    routes: { review: { models: names.map(literal) } },
  };
}

/** The settings, with a reference to each general variable that is set where they leave its key out. */
export function withFillIns(
  settings: Record<string, unknown>,
  env: Environment,
  root: ConfigPath,
): Record<string, unknown> {
  const result = { ...settings };
  for (const { name, path, unless = [] } of FILL_INS) {
    const [section, key, entry] = path;
    const given = result[section] ?? {};
    if (!variable(env, name) || !isObject(given) || [key, ...unless].some((other) => isGiven(given[other]))) continue;
    const reference = `\${${name}}`;
    result[section] = { ...given, [key]: entry ? { [entry]: reference } : reference };
    root.at(section, key).standsFor(name);
  }
  return result;
}

function isGiven(value: unknown): boolean {
  return isObject(value) ? Object.keys(value).length > 0 : value !== undefined && value !== null;
}

export function proxyOf(env: Environment, root: ConfigPath): Config['proxy'] {
  const proxy: Config['proxy'] = {};
  for (const [key, lower] of [
    ['http', 'http_proxy'],
    ['https', 'https_proxy'],
    ['none', 'no_proxy'],
  ] as const) {
    const name = variable(env, lower) ? lower : lower.toUpperCase();
    const value = variable(env, name);
    if (value === undefined) continue;
    // curl and most other tools take a bare host:port as an HTTP proxy.
    const setting = key === 'none' || value.includes('://') ? value : `http://${value}`;
    if (key !== 'none' && !URL.canParse(setting))
      root.inFile(() => name).addIssue('expected a URL such as http://proxy:3128');
    proxy[key] = setting;
  }
  return proxy;
}
