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
const PRELOADS = ['loopback-only.cjs', 'mutable-headers.cjs'].map(
  (file) => `--require=${fileURLToPath(new URL(file, import.meta.url))}`,
);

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

export interface Portkey extends Target {
  /** The same server with no guardrail, in front of one of its kinds of provider. */
  relaying(kind: string): Target;
}

/** Portkey, balancing over the same three models, and denying replies that miss the schema. */
export async function startPortkey({ machine, mock, later }: Bench): Promise<Portkey> {
  const server = installed();
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const launch = { core: machine.cores.measured, cwd: machine.folder('portkey'), env: { NODE_ENV: 'production' } };
  const running = start([process.execPath, ...PRELOADS, server, '--headless', `--port=${port}`], launch);
  later(running.stop);
  await running.until('Portkey listens', () => fetch(origin));
  const configured = (kind: string, more: object = {}): Target => {
    const provider = { provider: kind, api_key: 'provider-key', custom_host: `${mock.origin}/v1`, weight: 1 };
    const targets = THREE_MODELS.map((model) => ({ ...provider, override_params: { model } }));
    const config = { strategy: { mode: 'loadbalance' }, targets, ...more };
    return { origin, running, headers: { 'x-portkey-config': JSON.stringify(config) } };
  };
  return {
    ...configured('openai', { output_guardrails: [{ 'default.jsonSchema': { schema }, deny: true }] }),
    relaying: configured,
  };
}
