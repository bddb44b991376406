import { closeSync, openSync } from 'node:fs';
import { devNull } from 'node:os';
import { isatty } from 'node:tty';
import closeWithGrace from 'close-with-grace';
import { reportTrouble } from '../app/trouble.ts';
import { ConfigError } from '../config/error.ts';
import { loadConfig } from '../config/load.ts';
import type { Config } from '../config/types.ts';
import { type Listening, listen } from '../http/listen.ts';
import { createLog, type Log } from '../telemetry/log.ts';
import { adminTokenPath, withAdmin } from './admin-token.ts';
import { type Exit, GOOD } from './exit.ts';
import { mindHeap } from './heap.ts';
import { narrator } from './narration.ts';
import { type Options, sourceOf } from './options.ts';

/** On top of `timeouts.total`, for the last holds and batches to be stored. */
const SHUTDOWN_MARGIN_MS = 20_000;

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

function reloadOnHangUp(gateway: Listening, load: () => Promise<Config>, log: Log): void {
  let latest = Promise.resolve();
  const reload = async (): Promise<void> => {
    try {
      await gateway.reload(withAdmin(await load()));
      log.info('configuration reloaded');
    } catch (error) {
      if (error instanceof ConfigError)
        log.error({ mistakes: error.mistakes }, 'reload refused; the old configuration stays');
      else reportTrouble(log, 'reload', error);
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
  const gateway = await listen(withAdmin(config), { log, now: Date.now, random: Math.random });
  mindHeap();
  reloadOnHangUp(gateway, load, log);
  closeWithGrace(
    { delay: config.timeouts.total + SHUTDOWN_MARGIN_MS, skip: ['SIGHUP', ...CRASHES], logger: false },
    async ({ err }) => {
      if (err) reportTrouble(log, 'process', err);
      log.info('shutting down; requests under way will finish');
      await gateway.close();
    },
  );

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
