export const GOOD = 0;
export const BAD_VERDICT = 1;
export const COULD_NOT_RUN = 2;
export type Exit = typeof GOOD | typeof BAD_VERDICT | typeof COULD_NOT_RUN;

/** A command cannot go on, for a reason that its user can act on. */
export class CannotRun extends Error {
  constructor(
    message: string,
    readonly exit: Exit = COULD_NOT_RUN,
    /** What `--json` prints for it. */
    readonly data?: object,
  ) {
    super(message);
  }
}

/** Settles with the first signal that asks the process to end. The same one again ends it at once. */
export function interruption(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.once(signal, resolve);
  });
}
