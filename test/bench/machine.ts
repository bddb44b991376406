import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { cpus, loadavg, release, totalmem } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { needProgram } from '../support/programs.ts';

export const CACHE = fileURLToPath(new URL('../../node_modules/.cache/canarygate-bench', import.meta.url));

export interface Machine {
  /** The program under test has `measured` to itself. Everything else shares `rest`. */
  cores: { measured: number; rest: number };
  description: string;
  /** A new folder, removed when the benchmark ends. */
  folder(name: string): string;
}

function allowedCores() {
  const list = /^Cpus_allowed_list:\s*(\S+)/m.exec(readFileSync('/proc/self/status', 'utf8'))![1]!;
  return list.split(',').flatMap((range) => {
    const [first, last = first] = range.split('-').map(Number) as [number, number?];
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

/** Checks the machine, and pins this process, and so whatever it starts, away from the measured core. */
export function prepareMachine(): Machine {
  const [rest, measured] = process.platform === 'linux' ? allowedCores() : [];
  if (rest === undefined || measured === undefined)
    throw new Error('The benchmark needs Linux and two cores: it pins processes with taskset, and reads /proc.');
  // Debian puts nginx where only root's PATH looks.
  process.env.PATH += ':/usr/sbin';
  const packages = { taskset: 'util-linux', wrk: 'wrk', nginx: 'nginx-light', 'redis-server': 'redis-server' };
  for (const [name, apt] of Object.entries(packages)) needProgram(name, { apt, brew: name });
  execFileSync('taskset', ['-a', '-cp', String(rest), String(process.pid)]);

  // Not in /tmp, which may be memory, where a store's fsync costs nothing.
  mkdirSync(CACHE, { recursive: true });
  const root = mkdtempSync(join(CACHE, 'run-'));
  process.env.TMPDIR = root;
  process.on('exit', () => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));

  const redis = /v=(\S+)/.exec(execFileSync('redis-server', ['--version'], { encoding: 'utf8' }))?.[1];
  const hardware = `${cpus()[0]?.model}, ${cpus().length} cores, ${Math.round(totalmem() / 2 ** 30)} GB`;
  const software = `Linux ${release()}, Node ${process.versions.node}, Redis ${redis}`;
  return {
    cores: { measured, rest },
    description: `${hardware}; ${software}. Load average at the start: ${loadavg()[0]!.toFixed(1)}.`,
    folder: (name) => mkdtempSync(join(root, `${name}-`)),
  };
}
