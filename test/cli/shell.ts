import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { type Behaviour, type SimulatedProviderOptions, startSimulatedProvider } from '../../src/demo/provider.ts';
import { ADMIN_TOKEN, scratchFolder } from '../support/gateway.ts';
import { runCli } from '../support/process.ts';

/** Runs a line through sh, with the built `canarygate` on the PATH. */
export async function sh(line: string, { cwd, env }: { cwd: string; env?: Record<string, string> }) {
  const bin = scratchFolder();
  symlinkSync(join(process.env.CANARYGATE_TEST_BUILD as string, 'cli/main.js'), join(bin, 'canarygate'));
  const PATH = [bin, dirname(process.execPath), process.env.PATH].join(':');
  const child = spawn('sh', ['-c', line], { cwd, env: { PATH, HOME: cwd, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { stdout, stderr, code };
}

/** The command line of someone who has a gateway's address and token, and nothing else. */
export function operatorOf(url: string) {
  const place = { cwd: scratchFolder(), env: { CANARYGATE_URL: url, ADMIN_TOKEN } };
  return Object.assign((...args: string[]) => runCli(args, place), { place });
}

/** Simulated models, and an empty folder with the three variables that name them. */
export async function withoutServer(models: Record<string, Behaviour>, options: SimulatedProviderOptions = {}) {
  const provider = await startSimulatedProvider(models, { apiKey: 'sk-test', ...options });
  onTestFinished(() => provider.close());
  const env = {
    CANARY_BASE_URL: provider.baseUrl,
    CANARY_API_KEY: 'sk-test',
    CANARY_MODELS: Object.keys(models).join(),
  };
  const calls = (kind: string) => provider.calls.filter((call) => call.kind === kind).length;
  return { provider, calls, place: { cwd: scratchFolder(), env } };
}

export const jsonLines = (output: string) =>
  output
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
