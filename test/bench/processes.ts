import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export interface Launch {
  core: number;
  cwd: string;
  /** The whole environment, but for PATH. */
  env?: Record<string, string>;
}

export interface Running {
  pid: number;
  /** Its exit code, or null after a signal. */
  exited: Promise<number | null>;
  /** What it has written to stdout and stderr, which go to a file. */
  output(): string;
  /** Polls until `check` holds. Fails, with the end of the output, if the process ends first. */
  until(what: string, check: () => Promise<unknown>): Promise<void>;
  /** SIGTERM, and SIGKILL if that is not enough. */
  stop(): Promise<void>;
}

const PATIENCE_MS = 120_000;
const GRACE_MS = 30_000;
/** /proc counts in hundredths of a second, whatever the kernel's own tick. */
const MICROS_PER_TICK = 10_000;

const children = new Set<ChildProcess>();
process.on('exit', () => {
  for (const child of children) child.kill('SIGKILL');
});
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130));

let serial = 0;

/** Starts a program on one core. However the benchmark ends, the program ends with it. */
export function start(command: string[], { core, cwd, env }: Launch): Running {
  const log = join(cwd, `output-${serial++}.log`);
  const file = openSync(log, 'w');
  const child = spawn('taskset', ['-c', String(core), ...command], {
    cwd,
    env: { PATH: process.env.PATH, ...env },
    stdio: ['ignore', file, file],
  });
  closeSync(file);
  children.add(child.on('exit', () => children.delete(child)));
  const exited = once(child, 'exit').then(([code]) => code as number | null);
  const output = () => readFileSync(log, 'utf8');
  return {
    pid: child.pid!,
    exited,
    output,
    async until(what, check) {
      const deadline = Date.now() + PATIENCE_MS;
      while (!(await check().catch(() => false))) {
        if (!children.has(child) || Date.now() > deadline)
          throw new Error(`Gave up waiting until ${what}. Its output ends:\n${output().slice(-2000)}`);
        await sleep(10);
      }
    },
    async stop() {
      child.kill('SIGTERM');
      const timer = setTimeout(() => child.kill('SIGKILL'), GRACE_MS);
      await exited;
      clearTimeout(timer);
    },
  };
}

/** The sum of a user time in /proc/PID/stat, by its field number in proc(5), and the system time after it. */
function timesAt(pid: number, field: number) {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const [user, system] = stat
    .slice(stat.lastIndexOf(')') + 2)
    .split(' ')
    .slice(field - 3);
  return (Number(user) + Number(system)) * MICROS_PER_TICK;
}

/** The CPU time of all of a process's threads so far. */
export const cpuMicros = (pid: number) => timesAt(pid, 14);

/** The CPU time of all the programs that this process started and that have ended. */
export const endedCpuMicros = () => timesAt(process.pid, 16);

export const residentBytes = (pid: number) =>
  1024 * Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0);
