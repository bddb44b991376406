import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { clientOf, eventually } from './gateway.ts';

interface Launch {
  cwd: string;
  /** The whole environment, but for PATH. */
  env?: Record<string, string>;
}

/** Starts the built `canarygate` command. It is killed when the test ends. */
export function launch(args: string[], { cwd, env }: Launch) {
  const main = join(process.env.CANARYGATE_TEST_BUILD as string, 'cli/main.js');
  const child = spawn(process.execPath, [main, ...args], { cwd, env: { PATH: process.env.PATH, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text: string) => {
      output[name] += text;
    });
  }
  const exited = once(child, 'close').then(([code]) => ({ code: code as number | null, ...output }));
  const kill = (signal: NodeJS.Signals = 'SIGKILL') => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(async () => void (await kill()));
  return { child, output, exited, kill };
}

/** Runs a command to its end. */
export const runCli = (args: string[], options: Launch) => launch(args, options).exited;

/** Starts `canarygate serve`, and gives a client for it once it listens. */
export async function serveProcess(options: Launch) {
  const running = launch(['serve'], options);
  const url = await eventually(() => {
    const found = /"url":"([^"]+)"/.exec(running.output.stdout)?.[1];
    if (!found) throw new Error(`not listening: ${running.output.stderr}`);
    return found;
  });
  return { ...running, ...clientOf(url) };
}
