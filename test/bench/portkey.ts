import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { freePort } from '../support/redis.ts';
import { type Bench, say } from './bench.ts';
import { THREE_MODELS } from './canarygate.ts';
import type { Target } from './load.ts';
import { CACHE } from './machine.ts';
import { start } from './processes.ts';

export const PORTKEY_VERSION = '1.15.2';
const PRELOAD = fileURLToPath(new URL('loopback-only.cjs', import.meta.url));

/** The `review` contract, as far as a schema can say it. */
const schema = {
  type: 'object',
  properties: {
    severity: { type: 'string', enum: ['low', 'medium', 'high'] },
    path: { type: 'string', pattern: '^[\\w./-]+$' },
    reason: { type: 'string', minLength: 12 },
  },
  required: ['severity', 'path', 'reason'],
  additionalProperties: false,
};

function installed() {
  const folder = join(CACHE, `portkey-${PORTKEY_VERSION}`);
  // npm writes the lock file last, so an interrupted install is made again.
  if (!existsSync(join(folder, 'package-lock.json'))) {
    say(`Installing Portkey ${PORTKEY_VERSION} in ${folder}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'package.json'), '{"private":true}');
    const flags = ['--prefix', folder, '--package-lock', '--ignore-scripts', '--no-audit', '--no-fund'];
    execFileSync('npm', ['install', ...flags, `@portkey-ai/gateway@${PORTKEY_VERSION}`], { stdio: ['ignore', 2, 2] });
  }
  return join(folder, 'node_modules/@portkey-ai/gateway/build/start-server.js');
}

/** Portkey, balancing over the same three models, and denying replies that miss the schema. */
export async function startPortkey({ machine, mock, later }: Bench): Promise<Target> {
  const server = installed();
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const launch = { core: machine.cores.measured, cwd: machine.folder('portkey'), env: { NODE_ENV: 'production' } };
  const running = start([process.execPath, '--require', PRELOAD, server, '--headless', `--port=${port}`], launch);
  later(running.stop);
  await running.until('Portkey listens', () => fetch(origin));
  const provider = { provider: 'openai', api_key: 'provider-key', custom_host: `${mock.origin}/v1`, weight: 1 };
  const config = {
    strategy: { mode: 'loadbalance' },
    targets: THREE_MODELS.map((model) => ({ ...provider, override_params: { model } })),
    output_guardrails: [{ 'default.jsonSchema': { schema }, deny: true }],
  };
  return { origin, running, headers: { 'x-portkey-config': JSON.stringify(config) } };
}
