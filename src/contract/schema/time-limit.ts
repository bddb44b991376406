import { type Context, createContext, Script } from 'node:vm';

const RUN = new Script('work()');
let sandbox: Context | undefined;

export const TIMED_OUT = Symbol('timed out');

/** Stops `work` wherever it is, even inside a regular expression, and runs none of its `finally` blocks. */
export function runWithin<T>(ms: number, work: () => T): T | typeof TIMED_OUT {
  sandbox ??= createContext();
  sandbox.work = work;
  try {
    return RUN.runInContext(sandbox, { timeout: Math.ceil(ms) });
  } catch (error) {
    if ((error as { code?: string }).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return TIMED_OUT;
    throw error;
  } finally {
    sandbox.work = undefined;
  }
}

export function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}
