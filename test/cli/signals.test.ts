import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { eventually } from '../support/gateway.ts';
import { serveProcess } from '../support/process.ts';
import { INSTALLING_MS, needProgram } from '../support/programs.ts';
import { withoutServer } from './shell.ts';

/** Whether the process runs. One that has exited may wait a while for its parent to notice. */
const runs = (pid: number) =>
  /^[^Z]/.test(execFileSync('sh', ['-c', `ps -o stat= -p ${pid} || true`], { encoding: 'utf8' }).trim());

test('on a terminal the gateway speaks in sentences, reloads on SIGHUP, and exits when the terminal closes', {
  timeout: INSTALLING_MS,
}, async () => {
  const program = needProgram('tmux', { apt: 'tmux', brew: 'tmux' });
  const { cwd, env } = (await withoutServer({ a: competent })).place;
  const place = { cwd, env: { ...env, PATH: process.env.PATH, PORT: '0' }, encoding: 'utf8' } as const;
  const tmux = (...args: string[]) => execFileSync(program, ['-S', join(cwd, 'tmux'), ...args], place);
  const main = join(process.env.CANARYGATE_TEST_BUILD as string, 'cli/main.js');
  const pid = Number(tmux('new', '-dP', '-F', '#{pane_pid}', process.execPath, main, 'serve'));
  onTestFinished(() => void (runs(pid) && process.kill(pid, 'SIGKILL')));
  const shows = (words: string) => eventually(() => expect(tmux('capture-pane', '-pJ')).toContain(words));

  await shows('a is active.');
  process.kill(pid, 'SIGHUP');
  await shows('configuration reloaded');
  tmux('kill-session');
  await eventually(() => expect(runs(pid)).toBe(false));
});

test('a native crash ends the process, and is not taken for a request to shut down', async () => {
  const { place } = await withoutServer({ a: competent });
  const gateway = await serveProcess({ ...place, env: { ...place.env, PORT: '0' } });
  await gateway.kill('SIGBUS');
  expect(gateway.child.signalCode).toBe('SIGBUS');
});
