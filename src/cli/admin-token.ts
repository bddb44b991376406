import { randomBytes } from 'node:crypto';
import { linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ConfigError } from '../config/error.ts';
import type { Config } from '../config/types.ts';

export function adminTokenPath({ stateDir }: Pick<Config, 'stateDir'>): string {
  return join(stateDir, 'admin-token');
}

/** The configuration with at least one admin. When it names none, a token is generated once and kept where only its owner can read it. */
export function withAdmin(config: Config): Config {
  if (Object.keys(config.auth.admins).length > 0) return config;
  const path = adminTokenPath(config);
  const draft = `${path}.${process.pid}`;
  try {
    mkdirSync(config.stateDir, { recursive: true, mode: 0o700 });
    // Linking is atomic and never replaces, so two gateways that start together end with one whole token.
    writeFileSync(draft, `${randomBytes(32).toString('base64url')}\n`, { mode: 0o600, flush: true });
    linkSync(draft, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).syscall !== 'link' || (error as NodeJS.ErrnoException).code !== 'EEXIST') {
      throw new ConfigError(
        `No admin token is set, and one cannot be kept in ${path}: ${(error as Error).message}. Set ADMIN_TOKEN.`,
      );
    }
  }
  rmSync(draft);
  const token = readFileSync(path, 'utf8').trim();
  if (token === '') throw new ConfigError(`${path} is empty. Delete it to get a new admin token, or set ADMIN_TOKEN.`);
  return { ...config, auth: { ...config.auth, admins: { admin: { token, role: 'operator' } } } };
}
