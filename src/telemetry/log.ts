import { type Logger, pino } from 'pino';
import type { Config } from '../config/types.ts';

/** Keys, prompts and replies never go in a log: pass names, codes and numbers only. */
export type Log = Logger;

export const silentLog: Log = pino({ level: 'silent' });

const FLUSH_BYTES = 32 * 1024;
const FLUSH_MS = 100;
// Past this, lines are dropped: a log reader that has stalled must not take the gateway's memory with it.
const BACKLOG_BYTES = 16 * 1024 * 1024;
/** How long an exiting process waits for the reader to take the last lines. */
const EXIT_FLUSH_MS = 2000;

/** Puts a log line into words. */
type Narrate = (message: string, fields: Record<string, unknown>) => string;

/** JSON lines, written in batches; or, given `narrate`, sentences as they happen. */
export async function createLog({ level }: Config['log'], output: { fd: number; narrate?: Narrate }): Promise<Log> {
  const options = { level, base: null, formatters: { level: (label: string) => ({ level: label }) } };
  const { narrate } = output;
  if (narrate) {
    const { default: pretty } = await import('pino-pretty');
    const messageFormat = ({ level: _level, time: _time, msg, ...fields }: Record<string, unknown>): string =>
      narrate(`${msg}`, fields);
    const look = { messageFormat, hideObject: true, translateTime: 'SYS:HH:MM:ss' };
    return pino(options, pretty({ destination: output.fd, sync: true, ...look }));
  }
  let giveUpAt = Number.POSITIVE_INFINITY;
  const batching = {
    sync: false,
    minLength: FLUSH_BYTES,
    maxWrite: 2 * FLUSH_BYTES,
    maxLength: BACKLOG_BYTES,
    periodicFlush: FLUSH_MS,
    retryEAGAIN: () => performance.now() < giveUpAt,
  };
  // Given text, the destination would measure its whole batch for each line. pino's types know only that mode.
  const destination = pino.destination({ dest: output.fd, contentMode: 'buffer', ...batching });
  // Ahead of pino's own flush, which would wait for ever on a reader that has stalled.
  process.prependListener('exit', () => {
    giveUpAt = performance.now() + EXIT_FLUSH_MS;
    try {
      destination.flushSync();
    } catch {
      // The lines that are left are dropped, and there is nowhere to say so.
      destination.destroy();
    }
  });
  return pino(options, { write: (line) => destination.write(Buffer.from(line) as unknown as string) });
}
