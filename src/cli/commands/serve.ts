import { closeSync, openSync } from 'node:fs';
import { devNull } from 'node:os';
import { isatty } from 'node:tty';
import closeWithGrace from 'close-with-grace';
import { logError } from '../../app/log-error.ts';
import { openTracing } from '../../app/tracing.ts';
import { ConfigError } from '../../config/error.ts';
import { loadConfig } from '../../config/load.ts';
import { LONGEST_TIMER } from '../../config/tuning.ts';
import type { Config } from '../../config/types.ts';
import { listen } from '../../http/listen.ts';
import { createLog, type Log } from '../../telemetry/log.ts';
import { adminTokenPath, withAdmin } from '../admin-token.ts';
import { type Exit, GOOD } from '../exit.ts';
import { tuneHeap } from '../heap.ts';
import { type Options, sourceOf } from '../options.ts';
import { narrator } from '../output/narration.ts';

/** A request waits for the store on arrival, at its release check and for its hold, and the last batches wait once more. */
const STORE_WAITS = 4;
const SHUTDOWN_MARGIN_MS = 2000;

/** A handler for these would return to the faulty instruction for ever, so a crash would spin and never exit. */
const CRASHES = ['SIGSEGV', 'SIGBUS', 'SIGILL', 'SIGFPE', 'SIGTRAP', 'SIGABRT'] as const;

/** A terminal that closes sends SIGHUP too. Taken for a reload, that would leave an unseen gateway on the port. */
function leaveClosedTerminal(): void {
  // A write to that terminal fails, and Node crashes at exit when it restores its modes. Each open takes the number just freed.
  for (const fd of [0, 1, 2]) {
    closeSync(fd);
    openSync(devNull, 'r+');
  }
  process.kill(process.pid, 'SIGTERM');
}

/** How long the requests that began under a configuration can take to end. A shutdown that takes longer is stuck. */
function shutdownLimit({ timeouts: { client, total, store } }: Config): number {
  return Math.min(client + total + STORE_WAITS * store + SHUTDOWN_MARGIN_MS, LONGEST_TIMER);
}

function reloadOnHangUp(apply: () => Promise<void>, log: Log): void {
  let latest = Promise.resolve();
  const reload = async (): Promise<void> => {
    try {
      await apply();
      log.info('configuration reloaded');
    } catch (error) {
      if (error instanceof ConfigError)
        log.error({ mistakes: error.mistakes }, 'reload refused; the old configuration stays');
      else logError(log, 'reload', error);
    }
  };
  const { isTTY, fd } = process.stdout;
  process.on('SIGHUP', () => {
    if (isTTY && !isatty(fd)) leaveClosedTerminal();
    else latest = latest.then(reload);
  });
}

/** Settles once the gateway listens. The open port keeps the process up. */
export async function serve(options: Options): Promise<Exit> {
  const load = (): Promise<Config> => loadConfig(sourceOf(options));
  const config = await load();
  const narrate = process.stdout.isTTY && !options.json ? narrator(options) : undefined;
  const log = await createLog(config.log, { fd: process.stdout.fd, narrate });
  const tracing = await openTracing(process.env, log);
  const gateway = await listen(withAdmin(config), { log, tracing, now: Date.now, random: Math.random });
  tuneHeap();
  // The longest so far, since a request finishes under the configuration that it began on.
  let limitMs = shutdownLimit(config);
  reloadOnHangUp(async () => {
    const next = withAdmin(await load());
    limitMs = Math.max(limitMs, shutdownLimit(next));
    await gateway.reload(next);
  }, log);
  closeWithGrace({ delay: false, skip: ['SIGHUP', ...CRASHES], logger: false }, async ({ err }) => {
    if (err) logError(log, 'process', err);
    log.info('shutting down; requests under way will finish');
    setTimeout(() => {
      log.error({ ms: limitMs }, 'the shutdown did not finish in time');
      process.exit(1);
    }, limitMs);
    await gateway.close();
  });

  const { store, storeWarnings } = gateway.service.app;
  log.info(
    { url: gateway.url, store: store.description, routes: [...config.routes.keys()] },
    'canarygate is listening',
  );
  for (const warning of storeWarnings) log.warn(warning);
  if (Object.keys(config.auth.admins).length === 0)
    log.info({ file: adminTokenPath(config) }, 'no admin token is set, so a generated one is in use');
  return GOOD;
}
