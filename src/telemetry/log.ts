import { type Logger, pino } from 'pino';
import type { Config } from '../config/types.ts';

/** Keys, prompts and replies never go in a log: pass names, codes and numbers only. */
export type Log = Logger;

export const silentLog: Log = pino({ level: 'silent' });

const FLUSH_BYTES = 8192;
const FLUSH_MS = 100;
// Past this, lines are dropped: a log reader that has stalled must not take the gateway's memory with it.
const BACKLOG_BYTES = 16 * 1024 * 1024;

/** JSON lines, written in batches; or readable lines on a terminal. */
export async function createLog({ level }: Config['log'], output: { fd: number; isTTY?: boolean }): Promise<Log> {
  const options = { level, base: null, formatters: { level: (label: string) => ({ level: label }) } };
  if (output.isTTY) {
    const { default: pretty } = await import('pino-pretty');
    return pino(options, pretty({ destination: output.fd, singleLine: true, sync: true }));
  }
  const batching = { sync: false, minLength: FLUSH_BYTES, maxLength: BACKLOG_BYTES, periodicFlush: FLUSH_MS };
  return pino(options, pino.destination({ dest: output.fd, ...batching }));
}
