import { existsSync } from 'node:fs';
import { Service } from '../app/service.ts';
import { loadConfig } from '../config/load.ts';
import { Admission } from '../http/admission.ts';
import { buildServer } from '../http/server.ts';
import { withAdmin } from './admin-token.ts';
import { CannotRun } from './exit.ts';
import { type Options, sourceOf } from './options.ts';
import type { Transport } from './remote.ts';
import { warnings } from './runner.ts';

/** The gateway's own endpoints on the configured store, with no port and no background work. */
export async function localTransport(options: Options): Promise<Transport> {
  const loaded = await loadConfig(sourceOf(options));
  // A new, empty store would show a halted model as merely unproven.
  if (loaded.store.kind !== 'redis' && !existsSync(loaded.store.dir))
    throw new CannotRun(
      `There is no store in ${loaded.store.dir}. Run this in the folder where the canary ran, which under cron is your home.`,
    );
  const config = withAdmin(loaded);
  return async ({ url, method, headers, payload }) => {
    const service = await Service.open(config, { log: warnings, now: Date.now, random: Math.random });
    try {
      const api = await buildServer(service, new Admission());
      const response = await api.inject({ url: url.href, method, headers, payload });
      return { status: response.statusCode, answer: response.json() };
    } finally {
      await service.close({ sendAlerts: method !== 'GET' });
    }
  };
}
