import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { ConfigError } from './error.ts';
import type { Environment } from './variables.ts';

/** Where a configuration comes from. */
export interface Source {
  file?: string;
  env: Environment;
  cwd: string;
}

export const FILE_NAMES = ['canarygate.yaml', 'canarygate.yml'] as const;

/** The given file, else the one in `cwd`, if there is one. */
export function configFileOf({ file, cwd }: Source): string | undefined {
  if (file !== undefined) return resolve(cwd, file);
  const [found, other] = FILE_NAMES.map((name) => resolve(cwd, name)).filter(existsSync);
  if (other) throw new ConfigError(`Both ${found} and ${other} exist. Remove one, or choose with --config.`);
  return found;
}
