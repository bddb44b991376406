import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { ConfigError } from '../../src/config/error.ts';
import { configOf, loadConfig } from '../../src/config/load.ts';

export const BASE = {
  providers: { p: { baseUrl: 'http://127.0.0.1:9/v1' } },
  models: { a: { provider: 'p' }, b: { provider: 'p' } },
  routes: { review: { models: ['a', 'b'] } },
};

export const BASE_YAML = `providers:
  p: { baseUrl: "http://127.0.0.1:9/v1" }
models:
  a: { provider: p }
routes:
  review:
    models: [a]
`;

export function folderOf(files: Record<string, string | Buffer> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'canarygate-config-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const fromYaml = (yaml: string, env = {}, files = {}) =>
  loadConfig({ env, cwd: folderOf({ 'canarygate.yaml': yaml, ...files }) });

export const fromObject = (changes: object, env = {}, files = {}) =>
  configOf({ ...BASE, ...changes }, { env, cwd: folderOf(files) });

export const withRoute = (route: object) => ({ routes: { review: { models: ['a'], ...route } } });

/** The mistakes that a load reports, without the temporary folder's name. */
export async function mistakesOf(loading: Promise<unknown>): Promise<string[]> {
  const error = await loading.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ConfigError);
  return (error as ConfigError).mistakes.map((mistake) => mistake.replace(/\S*canarygate-config-\w+\//g, ''));
}
